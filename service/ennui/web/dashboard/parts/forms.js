// Fields, forms and dialogs, and telling the reader how an action went.

import { h } from "../dom.js";
import { refresh } from "../place.js";
import { button, notice } from "./blocks.js";

const TOAST_MS = 5000;
let controls = 0;
let toastTimer;

function labelled(kind, label, control, hint) {
  const input = control instanceof Node ? control : h("input", control);
  input.id = `control-${++controls}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  const parts = [h("label", { for: input.id }, label), input];
  return h(`div.${kind}`, kind === "check" ? parts.reverse() : parts, hint && h("small", { id: `${input.id}-hint` }, hint));
}

/** The control is an element, or an input's attributes. */
export const field = (label, control, hint) => labelled("field", label, control, hint);
export const check = (label, attributes, hint) => labelled("check", label, { type: "checkbox", ...attributes }, hint);
export const lines = (name, values = []) => h("textarea", { name, rows: 2 }, values.join("\n"));
export const readLines = (text) => text.split(/\r?\n/).filter((line) => line.trim());

export const select = (name, options, chosen) =>
  h("select", { name }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), TOAST_MS);
}

/** A click handler for an action that needs no question. */
export const act = (done, action) => async () => {
  try {
    await action();
    toast(done);
  } catch (error) {
    toast(`That did not work. ${error.message}`);
  }
  refresh();
};

/** Live updates leave a form alone, and a refusal is shown beside what was typed. */
export function form({ content, confirm, submit, cancel }) {
  const problem = notice("worn", { role: "alert", hidden: true });
  const send = h("button.primary", confirm);
  async function onsubmit(event) {
    event.preventDefault();
    if (send.ariaBusy === "true") return;
    send.ariaBusy = "true";
    problem.hidden = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      refresh();
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
    }
    send.ariaBusy = "false";
  }
  const element = h("form.stack", { "data-still": true }, content, problem, h("div.row.end", cancel, send));
  element.addEventListener("submit", onsubmit);
  return element;
}

export function dialog(title, content) {
  const close = () => element.close();
  const element = h("dialog", { "aria-label": title }, h("div.stack", h("h2", title), content(close)));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
}

export const ask = ({ title, submit, ...rest }) =>
  dialog(title, (close) =>
    form({ ...rest, cancel: button("Cancel", close), submit: (values) => submit(values).then(close) }),
  );
