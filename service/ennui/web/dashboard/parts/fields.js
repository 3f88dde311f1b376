// Labelled controls, and the problems that are shown at them.

import { h } from "../dom.js";
import { ZONE } from "../words.js";

let controls = 0;

function labelled(kind, label, control, hint) {
  const input = control instanceof Node ? control : h("input", control);
  input.id = `control-${++controls}`;
  input.setAttribute("aria-describedby", `${input.id}-hint ${input.id}-problem`);
  const parts = [h("label", { for: input.id }, label), input];
  return h(`div.${kind}`, kind === "check" ? parts.reverse() : parts, hint && h("small", { id: `${input.id}-hint` }, hint));
}

/** The control is an element, or an input's attributes. */
export const field = (label, control, hint) => labelled("field", label, control, hint);
export const check = (label, attributes, hint) => labelled("check", label, { type: "checkbox", ...attributes }, hint);
export const lines = (name, values = []) => h("textarea", { name, rows: 2 }, values.join("\n"));
export const readLines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

export const options = (pairs, chosen) => pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
export const select = (name, pairs, chosen) => h("select", { name }, options(pairs, chosen));

const localTime = (time) => new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

/** In the reader's own time zone. */
export const timeField = (label, name, value, hint = "") =>
  field(label, { type: "datetime-local", name, value: value && localTime(new Date(value)), max: "9999-01-01T00:00" }, `${hint} In ${ZONE} time.`);
export const readTime = (text) => (text ? new Date(text).toISOString() : null);

const REWORDINGS = [
  [/^String should match pattern.*/, "It may not hold a slash or a control character."],
  [/^(Input|String|List|Dictionary|Tuple) should/, "It should"],
  [/ after validation/, ""],
  [/ items?\b/, " entries"],
];

/** The service words its causes as `variants.1.name: …; wait: …`. Each part of such a path is a `name` or a `data-field`. */
function causesOf(form, { message, control }) {
  if (control) return [[control, message]];
  return message.split(/; (?=[\w.-]+: )/).map((cause) => {
    const [, path, text = ""] = cause.match(/^([\w.*-]+): (.*)/s) ?? [];
    const found = path?.split(".").reduce((scope, part) => scope.querySelector(`[name="${part}"], [data-field="${part}"]`) ?? scope, form);
    const worded = / should /.test(text) ? REWORDINGS.reduce((words, [from, to]) => words.replace(from, to), text) : text;
    return [found, worded.charAt(0).toUpperCase() + worded.slice(1)];
  });
}

/** False if some cause belongs to no field. */
export function showAtFields(form, error) {
  const causes = causesOf(form, error).map(([found, text]) => [found?.closest(".field, .check"), text]);
  if (!causes.every(([owner]) => owner)) return false;
  for (const [owner, text] of causes.reverse()) {
    const control = owner.querySelector("[id^=control]");
    owner.append(h("small.problem", { role: "alert", id: `${control.id}-problem` }, text));
    owner.closest("details")?.setAttribute("open", "");
    control.ariaInvalid = "true";
    control.focus();
  }
  return true;
}

export function clearProblems(form) {
  for (const problem of form.querySelectorAll(".problem")) problem.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}
