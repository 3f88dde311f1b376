// Forms and dialogs, and telling the reader how an action went.

import { h } from "../dom.js";
import { refresh } from "../place.js";
import { button, notice } from "./blocks.js";
import { clearProblems, showAtFields } from "./fields.js";

const TOAST_MS = 5000;
let toastTimer;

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

/** Live updates leave a form alone, and a refusal is shown at the field that it is about. */
export function form({ content, confirm, submit, cancel }) {
  const problem = notice("worn", { role: "alert", hidden: true });
  const send = h("button.primary", confirm);
  async function onsubmit(event) {
    event.preventDefault();
    if (send.ariaBusy === "true") return;
    send.ariaBusy = "true";
    problem.hidden = true;
    clearProblems(element);
    try {
      const control = element.querySelector(":is(input, select, textarea):invalid:not([hidden] *)");
      if (control) throw Object.assign(new Error(control.validationMessage), { control });
      await submit(Object.fromEntries(new FormData(element)));
      refresh();
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = showAtFields(element, error);
      if (!problem.hidden) problem.scrollIntoView({ block: "nearest" });
    }
    send.ariaBusy = "false";
  }
  const element = h("form.stack", { "data-still": true, novalidate: true }, content, problem, confirm && h("div.row.end.send", cancel, send));
  element.addEventListener("submit", onsubmit);
  return element;
}

export function dialog(title, content) {
  const close = () => element.close();
  const element = h("dialog", { "aria-label": title }, h("div.stack", h("h2", title), content(close)));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

export const ask = ({ title, submit, ...rest }) =>
  dialog(title, (close) =>
    form({ ...rest, cancel: button("Cancel", close), submit: (values) => submit(values).then(close) }),
  );

/** Resolves to whether the reader agreed. */
export const agreed = (question) =>
  new Promise((resolve) => ask({ ...question, submit: async () => resolve(true) }).addEventListener("close", () => resolve(false)));

const same = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

/** The fields that differ from what the form began with. */
export const editsOf = (initial, now) => Object.fromEntries(Object.entries(now).filter(([name, value]) => !same(value, initial[name])));

/** Refuses, once, an edit of a field that someone else has changed since `seen` was read. */
export function refuseStale(edits, seen, stored, describe) {
  const name = Object.keys(edits).find((each) => !same(seen[each], stored[each]) && !same(edits[each], stored[each]));
  if (!name) return;
  seen[name] = stored[name];
  throw new Error(`${name}: A colleague has meanwhile set this to “${describe(name, stored[name])}”. Save again to replace theirs.`);
}
