// Who changed what, when, and from what.

import { get, itemData } from "../api.js";
import { h } from "../dom.js";
import { empty, navLink } from "../parts/blocks.js";
import { titleOf } from "../parts/items.js";
import { link } from "../place.js";
import { date, dateOf, policyName } from "../words.js";

const PAGE = 50;
const DEEDS = {
  "item.add": "added", "item.edit": "edited", "item.delete": "deleted", "item.retire": "retired", "item.revive": "revived",
  "items.put": "wrote items", "items.import": "imported", "items.remove": "removed items", "viewers.erase": "erased a viewer",
  "slot.add": "made the slot", "slot.edit": "changed the slot", "slot.delete": "deleted the slot", "slot.promote": "ended the experiment in",
  "key.add": "made the key", "key.delete": "ended the key", "signing-key.rotate": "rotated the signing key",
};
const FIELDS = {
  title: "headline", url: "link", image: "picture", hidden: "taken down",
  starts_at: "show from", ends_at: "show until", published_at: "published", wait: "seconds to wait",
};

export async function changes(place) {
  const { changes: latest, next } = await get("changes", { cursor: place.after, limit: PAGE });
  return [
    h("div", h("h1", "Changes"), h("small", "Who changed what, newest first")),
    h("section.card",
      latest.length ? h("ul.items.record", await Promise.all(latest.map((change) => row(change, place.slot)))) : empty("Nothing has been changed yet."),
      h("nav.row.end", { "aria-label": "Pages" },
        place.after && h("a.button", { href: link({ ...place, after: null }) }, "Newest"),
        next && h("a.button", { href: link({ ...place, after: next }) }, "Earlier"),
      ),
    ),
  ];
}

const titleFor = async (id, data) => titleOf({ id, data: { ...data, ...(await itemData(id)) } });
const flat = ({ data, ...rest }) => ({ ...data, ...rest });

async function row({ at, key, action, target, before, after }, slot) {
  const isGone = action === "item.delete";
  const name = isGone ? titleOf({ id: target, data: before?.data ?? {} }) : action.startsWith("item.") ? await titleFor(target, after?.data) : target;
  const subject = action.startsWith("item.") && !isGone ? navLink(name, { view: "item", slot, id: target }) : name;
  const [old, now] = [flat(before ?? {}), flat(after ?? {})];
  const lines = Object.keys({ ...old, ...now }).filter((field) => action.endsWith(".edit") || (action !== "item.add" && (old[field] || now[field]))).map(async (field) => {
    const sides = await Promise.all([before && old, after && now].filter(Boolean).map((side) => worded(field, side[field])));
    return h("small", `${Object.hasOwn(FIELDS, field) ? FIELDS[field] : field.replaceAll("_", " ")}: ${sides.join(" → ")}`);
  });
  return h("li",
    h("div.about",
      h("div.headline", h("span", h("strong", key), ` ${DEEDS[action] ?? action} `, subject), h("time", date(at))),
      await Promise.all(lines),
    ),
  );
}

/** Ids become titles, and times the reader's own. */
async function worded(field, value) {
  if (value == null || (typeof value === "object" && !Object.keys(value).length)) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return (await Promise.all(value.map((each) => worded(field, each)))).join("; ");
  if (typeof value === "object") {
    const parts = Object.entries(flat(value)).filter(([, each]) => each !== null);
    const words = parts.map(async ([name, each]) => (field === "policy" && name === "name" ? policyName(each) : `${name} ${await worded(/^\d+$/.test(name) ? field : name, each)}`));
    return (await Promise.all(words)).join(", ");
  }
  if (["pinned", "fallback", "item", "items", "id", "ids"].includes(field)) return `“${await titleFor(value)}”`;
  return /_at$|^until$/.test(field) && Date.parse(value) ? dateOf(value) : `${value}`;
}
