// The items that are retired now, each with its reason.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { card, empty, slotHeading } from "../parts/blocks.js";
import { retirementList } from "../parts/items.js";
import { link } from "../place.js";

const STEP = 25;
const KEPT = 1000;

export async function retired(place) {
  const limit = Math.min(Number(place.limit) || STEP, KEPT);
  const { retirements, total } = await get(path`slots/${place.slot}/retirements`, { limit, current: true });
  const hint = "An item is retired when another is expected to do better. Open one to see its story, or to revive it.";
  return [
    slotHeading(place),
    card({ title: "Retired items", hint },
      retirements.length ? await retirementList(place.slot, retirements) : empty(total ? "None is retired now." : "Nothing has been retired yet."),
      retirements.length === limit && limit < KEPT && h("div.row.end", h("a.button", { href: link({ ...place, limit: limit + STEP }) }, "Show more")),
    ),
  ];
}
