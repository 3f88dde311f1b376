// Adds an item, or corrects and schedules one.

import { call, changeItem } from "../api.js";
import { h } from "../dom.js";
import { go } from "../place.js";
import { dateOf } from "../words.js";
import { field, lines, readLines, readTime, timeField } from "./fields.js";
import { ask, editsOf, refuseStale, toast } from "./forms.js";

const DATA = ["title", "url", "image"];
const TIMES = ["published_at", "starts_at", "ends_at"];

export const address = (name, value) => ({ name, value, inputmode: "url", placeholder: "https://" });

export function readAddress(name, text) {
  if (text.trim() && !/^(https?:\/\/|\/)/i.test(text.trim())) throw new Error(`${name}: Give the whole address, beginning with https://.`);
  return text.trim() || null;
}

/** The form's fields side by side, where an item has some of them inside `data`. */
const flat = ({ data, ...rest }) => ({ ...data, ...Object.fromEntries(["tags", "price", ...TIMES].map((name) => [name, rest[name]])) });

function nested(values) {
  const entries = Object.entries(values);
  const data = Object.fromEntries(entries.filter(([name]) => DATA.includes(name)));
  return { ...Object.fromEntries(entries.filter(([name]) => !DATA.includes(name))), data };
}

const fields = (item) => [
  field("Headline", { name: "title", value: item.title, required: !item.tags }),
  h("div.fields", field("Link", address("url", item.url)), field("Picture", address("image", item.image))),
  field("Tags", lines("tags", item.tags), "One a line, the most telling first."),
  h("div.fields",
    timeField("Show from", "starts_at", item.starts_at, "Empty is at once."),
    timeField("Show until", "ends_at", item.ends_at, "Empty is for good."),
    timeField("Published", "published_at", item.published_at, "It gives the item's age."),
    field("Price", { name: "price", type: "number", min: 0, max: 1e12, step: "any", value: item.price }, "For a shop. Readers are not shown it."),
  ),
];

/** Only the fields whose text differs from `initial`, so that the rest stay exactly as they are stored. */
function read(values, initial = {}) {
  if (values.starts_at && values.ends_at && values.ends_at < values.starts_at) throw new Error("ends_at: It must be after “Show from”.");
  const parse = (name, text) => {
    if (name === "tags") return readLines(text);
    if (name === "price") return text ? Number(text) : null;
    if (name === "url" || name === "image") return readAddress(name, text);
    return TIMES.includes(name) ? readTime(text) : text.trim() || null;
  };
  return Object.fromEntries(Object.entries(editsOf(initial, values)).map(([name, text]) => [name, parse(name, text)]));
}

const describe = (name, value) => (value == null ? "" : TIMES.includes(name) ? dateOf(value) : [value].flat().join(", "));

export function editItem(item) {
  const seen = flat(item);
  const opened = ask({
    title: "Edit this item",
    content: [fields(seen), item.source && h("small", `It comes from ${item.source}. Your corrections stand until that changes the same field.`)],
    confirm: "Save",
    async submit(values) {
      const edits = read(values, initial);
      await changeItem(item.id, (stored) => {
        refuseStale(edits, seen, flat(stored), describe);
        return nested(edits);
      });
      toast("Saved.");
    },
  });
  const initial = Object.fromEntries(new FormData(opened.querySelector("form")));
}

export function addItem(slot) {
  const madeUp = crypto.getRandomValues(new Uint32Array(2)).reduce((id, part) => id + part.toString(36), "");
  ask({
    title: "Add an item",
    content: [
      fields({}),
      h("details", h("summary", "For developers"), h("div.stack", field("Id", { name: "id", placeholder: madeUp, maxlength: 2048 }, "What your pages call it, if they do."))),
    ],
    confirm: "Add item",
    async submit(values) {
      const given = Object.entries(read(values)).filter(([, value]) => value !== null);
      const item = { id: madeUp, ...nested(Object.fromEntries(given)) };
      await call("PUT", "items", [item], {}, { "If-None-Match": "*" }).catch((error) => {
        throw error.status === 412 ? new Error("id: There is already an item with this id.") : error;
      });
      toast("Added.");
      go({ view: "item", slot, id: item.id });
    },
  });
}
