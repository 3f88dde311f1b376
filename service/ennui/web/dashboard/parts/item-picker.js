// Makes a list of items, found by title and shown with their pictures.

import { get, itemData } from "../api.js";
import { h } from "../dom.js";
import { badge, button } from "./blocks.js";
import { field } from "./fields.js";
import { picture, titleOf, unavailability } from "./items.js";

const MATCHES = 5;
const TYPING_MS = 200;

const row = (item, ...end) => h("li", picture(item), h("div.about", h("span.title", titleOf(item))), end);

/** An element with a `read()` that gives the ids in order. */
export function itemPicker(label, name, chosen = [], hint = "") {
  const search = h("input", { type: "search", "data-field": name, placeholder: "Search by title", maxlength: 200 });
  const [list, matches] = [h("ol.items"), h("ul.items.matches")];
  const element = field(label, search, hint);
  let ids = chosen;
  let typing;

  function set(changed) {
    ids = changed;
    search.value = "";
    search.focus();
    matches.replaceChildren();
    element.dispatchEvent(new Event("input", { bubbles: true }));
    draw();
  }

  async function draw() {
    const drawn = ids;
    const rows = drawn.map(async (id, at) =>
      row({ id, data: await itemData(id) },
        at > 0 && button("Up", () => set(drawn.toSpliced(at - 1, 2, id, drawn[at - 1]))),
        button("Remove", () => set(drawn.toSpliced(at, 1))),
      ),
    );
    const ready = await Promise.all(rows);
    if (drawn === ids) list.replaceChildren(...ready);
  }

  async function find(q) {
    const found = await get("items", { q, limit: MATCHES + Math.min(ids.length, 100) }).catch((error) => ({ items: [], error }));
    if (q !== search.value) return;
    const rows = found.items.filter(({ id }) => !ids.includes(id)).slice(0, MATCHES).map((item) => {
      const [word] = unavailability(item) ?? [];
      return row(item, word && badge("warn", word), button("Add", () => set([...ids, item.id])));
    });
    matches.replaceChildren(...(rows.length ? rows : [h("li.muted", found.error?.message ?? "No other item matches.")]));
  }

  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => find(search.value), TYPING_MS);
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  search.before(list);
  element.append(matches);
  draw();
  return Object.assign(element, { read: () => ids });
}
