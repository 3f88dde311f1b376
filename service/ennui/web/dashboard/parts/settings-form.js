// The form for a slot's settings. It follows what is stored until it is edited, and then outlives a change of view.

import { changeSettings, get, isAdmin, path } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../place.js";
import { count, policyName } from "../words.js";
import { button, card, notice } from "./blocks.js";
import { check, field, lines, readLines } from "./fields.js";
import { agreed, editsOf, form, refuseStale, toast } from "./forms.js";
import { itemPicker } from "./item-picker.js";
import { policyPicker } from "./policy-picker.js";

const HOUR = 3600;
const LONGEST_WAIT = 90 * 24;
const drafts = new Map(); // by slot: its form, while that has unsaved edits
let resets = 0;

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

const number = (name, value, more) => ({ name, value, type: "number", step: "any", ...more });
const tagLimits = (limits) => Object.entries(limits).filter(([tag]) => tag !== "*").map(([tag, most]) => `${tag} = ${most}`);

const cards = (stored, events, policy, fallback) => [
  card({ title: "What it shows", hint: stored.variants.length > 0 && "While the experiment runs, its variants choose the items." },
    h("div", { hidden: stored.variants.length > 0, "data-field": "policy" }, policy),
    h("div.fields",
      field("Only items tagged", lines("tags", stored.tags), "One tag a line; an item needs them all."),
      field("Most times one person sees an item", number("frequency_cap", stored.frequency_cap, { min: 1, max: 100, step: 1, placeholder: "No limit" })),
      field("Most items with any one tag", number("any_tag", stored.max_per_tag["*"], { min: 1, max: 50, step: 1, placeholder: "No limit" }), "In one list, for variety."),
      field("Limits for single tags", lines("max_per_tag", tagLimits(stored.max_per_tag)), "One a line, as in sport = 2."),
    ),
  ),
  card({ title: "What it counts" },
    field("Goal", { name: "goal", value: stored.goal, list: "event-names", maxlength: 64, placeholder: "Clicks" }, "The event whose value it maximises, such as purchase."),
    h("datalist", { id: "event-names" }, Object.keys(events).map((value) => h("option", { value }))),
    check("Count a view only once it is on screen", { name: "confirm_views", checked: stored.confirm_views }, "For slots that people may not scroll to."),
    h("div.fields",
      field("Hours to wait for a click", number("wait", stored.wait / HOUR, { min: 0, max: LONGEST_WAIT, required: true }), "Later clicks and events, such as purchases, are not counted."),
      field("Audiences that learn apart", lines("segments", stored.segments), "One a line, such as mobile and desktop."),
    ),
  ),
  h("details.card", h("summary", "For developers"),
    h("div.stack", fallback,
      h("div.fields",
        field("Public fields", lines("fields", stored.fields), "The item data that pages get, one a line."),
        field("Events kept for export", number("events_kept", stored.events_kept, { min: 0, step: 1, required: true })),
        field("Lowest reward", number("least", stored.reward_range?.[0]), "Leave both empty for no bounds."),
        field("Highest reward", number("reward_range", stored.reward_range?.[1])),
      ),
    ),
  ),
];

function readLimits({ any_tag: any, max_per_tag: text }) {
  const limits = readLines(text).map((line) => {
    const [, tag, most] = line.match(/^(.*\S)\s*=\s*(\d+)$/) ?? [];
    if (!tag) throw new Error(`max_per_tag: “${line}” needs a tag, an equals sign and a number.`);
    return [tag, Number(most)];
  });
  return Object.fromEntries(any ? [["*", Number(any)], ...limits] : limits);
}

function read(values, policy, fallback) {
  const range = [values.least, values.reward_range];
  if (range.filter(Boolean).length === 1) throw new Error(`${values.least ? "reward_range" : "least"}: Give both ends, or neither.`);
  if (!(values.wait > 0)) throw new Error("wait: It must be above 0.");
  return {
    policy: policy.read(),
    goal: values.goal.trim() || null,
    tags: readLines(values.tags),
    fields: readLines(values.fields),
    segments: readLines(values.segments),
    fallback: fallback.read(),
    frequency_cap: values.frequency_cap ? Number(values.frequency_cap) : null,
    max_per_tag: readLimits(values),
    confirm_views: "confirm_views" in values,
    wait: values.wait * HOUR,
    reward_range: values.least ? range.map(Number) : null,
    events_kept: Number(values.events_kept),
  };
}

function describe(name, value) {
  if (name === "wait") return `${value / HOUR} hours`;
  if (name === "fallback") return count(value.length, "item");
  if (name === "max_per_tag") return Object.entries(value).map((limit) => limit.join(" = ")).join(", ");
  return name === "policy" ? policyName(value.name) : [value ?? []].flat().join(", ");
}

/** What saving these edits would set back, if anything. */
function losses(edits, { variants }) {
  const restarts = variants.length > 0 && ("goal" in edits || "reward_range" in edits);
  return [
    "reward_range" in edits && "With a new range of rewards, the slot starts learning afresh.",
    restarts && "The running experiment ends, and starts again from nothing.",
  ].filter(Boolean);
}

export function settingsForm({ name: slot, settings: stored, events }) {
  const draft = drafts.get(slot);
  if (draft) return draft.isConnected ? draft.cloneNode() : draft; // an update keeps the form that has this key
  const [seen, policy] = [{ ...stored }, policyPicker(stored.policy)];
  const fallback = itemPicker("Fallback items", "fallback", stored.fallback, "Shown while the store is down.");
  const unsaved = h("div.row", { hidden: true }, h("small", "Not saved yet"), button("Discard", reset));

  function reset() {
    drafts.delete(slot);
    resets += 1;
    refresh();
  }

  async function submit(values) {
    const edits = editsOf(initial, read(values, policy, fallback));
    const lost = losses(edits, (await get(path`slots/${slot}`)).settings).map((text) => h("p", text));
    if (lost.length && !(await agreed({ title: "Start afresh?", content: lost, confirm: "Save and start afresh" }))) return;
    await changeSettings(slot, (now) => {
      refuseStale(edits, seen, now, describe);
      return edits;
    });
    toast("Saved.");
    reset();
  }

  const content = cards(stored, events, policy, fallback);
  const element = isAdmin()
    ? form({ content, confirm: "Save changes", cancel: unsaved, submit })
    : form({ content: [notice("plain", "Only an admin can change these settings."), h("fieldset.bare.stack", { disabled: true }, content)] });
  const initial = isAdmin() && read(Object.fromEntries(new FormData(element)), policy, fallback);
  element.dataset.key = JSON.stringify([resets, { ...stored, pinned: null, boosts: null }]);
  element.addEventListener("input", () => {
    drafts.set(slot, element);
    unsaved.hidden = false;
  });
  return element;
}
