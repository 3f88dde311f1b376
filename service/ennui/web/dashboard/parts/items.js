// Items as they appear in lists.

import { itemData } from "../api.js";
import { h } from "../dom.js";
import { link } from "../place.js";
import { ago, date } from "../words.js";

export const titleOf = ({ id, data }) => (["string", "number"].includes(typeof data.title) && `${data.title}`.trim()) || id;

/** Only an http(s) address, or a path on this host, ever becomes a link or an image. */
export const webAddress = (value) => (typeof value === "string" && /^(https?:\/\/|\/)/i.test(value) ? value : null);

export function picture(item) {
  const src = webAddress(item.data.image);
  const [initial] = titleOf(item) ?? "–";
  const onerror = ({ target }) => (target.hidden = true);
  return h("span.picture", { "aria-hidden": "true" },
    initial.toUpperCase(),
    src && h("img", { src, alt: "", loading: "lazy", "data-key": src, onerror }),
  );
}

export function itemRow({ item, place, key = item.id, at, detail, end }) {
  const href = link({ ...place, view: "item", id: item.id });
  const title = item.id === null ? h("span.title", "An item since deleted") : h("a.title", { href, title: titleOf(item) }, titleOf(item));
  return h("li", { "data-key": key }, picture(item), h("div.about", h("div.headline", title, at && h("time", ago(at))), detail), end);
}

export async function retirementList(slot, retirements) {
  const rows = retirements.map(async ({ id, at, reason, variant, segment }) =>
    itemRow({
      item: { id, data: await itemData(id) },
      place: { slot, variant, segment },
      key: `${at} ${id} ${variant} ${segment}`,
      at,
      detail: h("small", reason, variant && ` Variant: ${variant}.`, segment && ` Audience: ${segment}.`),
    }),
  );
  return h("ul.items", await Promise.all(rows));
}

/** Why no slot can show an item, as a word and a sentence; null if one can. */
export function unavailability({ hidden, withheld, starts_at: starts, ends_at: ends }) {
  const [from, until, now] = [Date.parse(starts), Date.parse(ends), Date.now()].map((time) => time / 1000);
  if (hidden) return ["Taken down", "No slot shows it until you put it back."];
  if (withheld) return ["Withheld", `Its source marks it as ${withheld}. It returns when an import offers it again.`];
  if (from > now) return ["Scheduled", `It can be shown from ${date(from)}.`];
  return until <= now ? ["Ended", `Its run ended on ${date(until)}.`] : null;
}
