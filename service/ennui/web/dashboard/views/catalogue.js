// Every item, a page at a time, with search, filters and ways to add more.

import { get, mayEdit, path } from "../api.js";
import { h } from "../dom.js";
import { badge, button, empty } from "../parts/blocks.js";
import { field, options } from "../parts/fields.js";
import { addItem } from "../parts/item-editor.js";
import { itemRow, unavailability } from "../parts/items.js";
import { upload } from "../parts/upload.js";
import { here, link, refresh, replace } from "../place.js";
import { count, dateOf, measureOf, whole } from "../words.js";

const PAGE = 25;
const TYPING_MS = 250;
const STATES = { "": "Any", live: "Live", testing: "In a headline test", scheduled: "Scheduled", ended: "Ended", "taken-down": "Taken down", withheld: "Withheld" };
const SORTS = { "": "As added", newest: "Newest", oldest: "Oldest", views: "Most views", reward: "Most clicks", rate: "Best rate", "lowest-rate": "Worst rate" };
const FILTERS = ["q", "state", "tag", "from", "to", "least"];
let typing;

const isFiltered = (place) => FILTERS.some((name) => place[name]);
export const isNarrowed = (place) => isFiltered(place) || Boolean(place.sort);

const instant = (day, time) => day && new Date(`${day}T${time}`).toJSON();

export async function catalogue(place, slots) {
  // The service pages forwards only, so the address holds the cursors that led here.
  const trail = place.after?.split(".") ?? [];
  const { q, state, tag, sort, slot, least } = place;
  const dates = { published_from: instant(place.from, "00:00"), published_to: instant(place.to, "23:59:59.999") };
  const [{ items, total, matching, performance, next }, { settings }] = await Promise.all([
    get("items", { q, state, tag: tag?.trim(), sort, slot, least_views: least, ...dates, count: isFiltered(place), cursor: trail.at(-1), limit: PAGE }),
    get(path`slots/${slot}`),
  ]);
  const turn = (text, cursors) => h("a.button", { "data-key": text, href: link({ ...place, after: cursors.join(".") }) }, text);
  const nothing = total ? "No item matches." : "No items yet. Upload a spreadsheet, a feed or a shop's export to begin.";
  return [
    h("div.row.apart",
      h("div", h("h1", "Catalogue"), h("small", `${count(total, "item")}, shared by every slot`)),
      mayEdit() && h("div.row", button("Add an item", () => addItem(slot)), button("Upload a file", upload, "primary")),
    ),
    h("section.card", { "data-key": "catalogue" },
      total > 0 && filters(place, slots),
      isFiltered(place) && h("p.muted", `${whole(matching)} of ${count(total, "item")}. `, h("a", { href: link({ view: "catalogue", slot }) }, "Show all")),
      items.length ? h("ul.items", items.map((item) => row(item, slot, performance[item.id], measureOf(settings)))) : empty(nothing),
      (next || trail.length > 0) &&
        h("nav.row.end", { "aria-label": "Pages" },
          h("small", `Page ${trail.length + 1}`),
          trail.length > 0 && turn("Previous", trail.slice(0, -1)),
          next && turn("Next", [...trail, next]),
        ),
    ),
  ];
}

function filters(place, slots) {
  const input = (name, type, more) => h("input", { name, type, value: place[name], oninput: narrow, ...more });
  const menu = (name, pairs) => h("select", { name, oninput: narrow }, options(pairs, place[name] ?? ""));
  return [
    input("q", "search", { "aria-label": "Search", placeholder: "Search by title or id", maxlength: 200 }),
    h("details.filters", { open: isNarrowed({ ...place, q: null }) }, h("summary", "Filter and sort"),
      h("div.fields",
        field("State", menu("state", Object.entries(STATES))),
        field("Tag", input("tag", "text")),
        field("Published from", input("from", "date", { max: "9999-01-01" })),
        field("Published to", input("to", "date", { max: "9999-01-01" })),
        field("Sort by", menu("sort", Object.entries(SORTS))),
        field("Figures from slot", menu("slot", slots.map((name) => [name, name]))),
        field("Least views", input("least", "number", { min: 0 })),
      ),
    ),
  ];
}

function row(item, slot, { views, reward }, measure) {
  const [word] = unavailability(item) ?? [];
  const facts = [item.published_at && dateOf(item.published_at), ...item.tags, `Id ${item.id}`].filter(Boolean);
  return itemRow({
    item,
    place: { slot },
    detail: [
      h("small.clip", facts.join(" · ")),
      views > 0 && h("small", `${measure.total(reward)} in ${count(views, "view")} (${measure.rate(reward / views)})`),
    ],
    end: word ? badge("warn", word) : item.versions?.length > 0 && badge("good", "Testing"),
  });
}

function narrow({ target }) {
  if (!target.validity.valid) return;
  replace({ ...here(), [target.name]: target.value, after: null });
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_MS);
}
