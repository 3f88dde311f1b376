// Lists what raises or lowers an item's rate. The service words each sentence.

import { h } from "../dom.js";
import { badge, navLink } from "./blocks.js";

const factors = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const toneOf = (factor) => (factor >= 1.05 ? "good" : factor <= 0.95 ? "worn" : "plain");

/** `place` is where an effect's item is opened. */
export const effectList = (effects, place) =>
  h("ul.effects",
    effects.map(({ factor, id, sentence }) =>
      h("li",
        badge(toneOf(factor), `× ${factors.format(factor)}`),
        h("span", id === null ? sentence : navLink(sentence, { ...place, view: "item", id })),
      ),
    ),
  );
