// Every item, a page at a time, with search and upload.

import { get } from "../api.js";
import { h } from "../dom.js";
import { badge, button, empty } from "../parts/blocks.js";
import { itemRow, unavailability } from "../parts/items.js";
import { upload } from "../parts/upload.js";
import { here, link, refresh, replace } from "../place.js";
import { count } from "../words.js";

const PAGE = 25;
const TYPING_MS = 250;
let typing;

export async function catalogue(place) {
  // The service pages forwards only, so the address holds the cursors that led here.
  const trail = place.after?.split(".") ?? [];
  const { items, total, next } = await get("items", { q: place.q, cursor: trail.at(-1), limit: PAGE });
  const turn = (text, cursors) => h("a.button", { "data-key": text, href: link({ ...place, after: cursors.join(".") }) }, text);
  const nothing = total ? `No title or id contains “${place.q ?? ""}”.` : "No items yet. Upload a spreadsheet, a feed or a shop's export to begin.";
  return [
    h("div.row.apart",
      h("div", h("h1", "Catalogue"), h("small", `${count(total, "item")}, shared by every slot`)),
      button("Upload a file", upload, "primary"),
    ),
    h("section.card", { "data-key": "catalogue" },
      total > 0 && h("input", { type: "search", "aria-label": "Search", placeholder: "Search by title or id", value: place.q, oninput: search }),
      items.length ? h("ul.items", items.map((item) => row(item, place.slot))) : empty(nothing),
      (next || trail.length > 0) &&
        h("nav.row.end", { "aria-label": "Pages" },
          h("small", `Page ${trail.length + 1}`),
          trail.length > 0 && turn("Previous", trail.slice(0, -1)),
          next && turn("Next", [...trail, next]),
        ),
    ),
  ];
}

function row(item, slot) {
  const [word] = unavailability(item) ?? [];
  return itemRow({ item, place: { slot }, detail: h("small.clip", [`Id ${item.id}`, ...item.tags].join(" · ")), end: word && badge("warn", word) });
}

function search({ target }) {
  clearTimeout(typing);
  typing = setTimeout(() => {
    if (!target.isConnected) return;
    replace({ ...here(), q: target.value, after: null });
    refresh();
  }, TYPING_MS);
}
