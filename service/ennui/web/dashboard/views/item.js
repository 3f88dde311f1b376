// One item's story in a slot: how it has done, and why it is shown or retired.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { badge, card, choices, empty, figures, navLink, notice, table } from "../parts/blocks.js";
import { effectList } from "../parts/effects.js";
import { eventsCard } from "../parts/events.js";
import { itemActions, pinnedAt } from "../parts/item-actions.js";
import { picture, titleOf, unavailability, webAddress } from "../parts/items.js";
import { life } from "../parts/plots.js";
import { stretches } from "../parts/stretches.js";
import { ago, count, date, learns, measureOf, sum, whole } from "../words.js";

export async function item(place) {
  const [slot, stored] = await Promise.all([get(path`slots/${place.slot}`), get(path`items/${place.id}`)]);
  const { variants, segments } = slot.settings;
  const variant = (variants.find(({ name }) => name === place.variant) ?? variants.find(({ policy }) => learns(policy.name)))?.name;
  const segment = segments.find((name) => name === place.segment);
  const history = await get(path`slots/${place.slot}/items/${place.id}`, { variant, segment });
  const measure = measureOf(slot.settings);
  const views = sum(history.buckets, "impressions");
  const rows = stretches(history.buckets, measure.range);
  const [tone, state, sentence] = standing(slot, stored, history);
  const href = webAddress(stored.data.url);
  return [
    h("p.back", navLink(`← Back to ${slot.name}`, { view: "overview", slot: slot.name })),
    h("div.row.apart",
      h("div.hero", picture(stored),
        h("div.stack.tight",
          h("h1", titleOf(stored)),
          h("div.row", badge(tone, state), href && h("a", { href, target: "_blank", rel: "noreferrer" }, "Open its page")),
        ),
      ),
      itemActions(slot, stored, history.state),
    ),
    notice(tone, { "data-key": "standing" }, sentence),
    variants.length + segments.length > 0 &&
      h("div.row.apart",
        variants.length > 0 && choices("Variant", place, "variant", variants.map(({ name }) => [name, name]), history.variant),
        segments.length > 0 && choices("Audience", place, "segment", [[undefined, "Everyone else"], ...segments.map((name) => [name, name])], segment),
      ),
    views > 0 &&
      figures(
        { name: `${measure.name} lately`, value: measure.rate(rows.at(-1).rate), note: `${measure.rate(rows[0].rate)} at first` },
        { name: `${measure.name} overall`, value: measure.rate(history.reward / views), note: measure.total(history.reward) },
        { name: "Views", value: whole(views), note: `last shown ${ago(history.last_shown_at)}` },
        { name: "The bar to clear", value: measure.rate(history.threshold), note: history.index === null ? "none is set" : `it promises up to ${measure.rate(history.index)}` },
      ),
    lifeCard(history, rows, measure),
    eventsCard(history, slot.settings.goal, "After this item was shown here, less refunds."),
    history.prior.length > 0 &&
      card({ title: "Its starting estimate", hint: "What this slot expects of it apart from its own clicks here, which take over as they arrive. A new slot begins by guessing how far to trust each of these." },
        effectList(history.prior),
      ),
    history.windows.length > 0 && evidence(history.windows, measure),
    hints(stored),
    h("details.card", { "data-key": "stored" }, h("summary", "Stored data"), h("pre", JSON.stringify(stored, null, 2))),
  ];
}

/** A tone, a word and a sentence. */
function standing({ settings }, stored, history) {
  const unavailable = unavailability(stored);
  const missing = settings.tags.filter((tag) => !stored.tags.includes(tag));
  const position = pinnedAt(settings, stored.id);
  const [retirement] = history.retirements;
  if (unavailable) return ["warn", ...unavailable];
  if (history.state === "retired") {
    return ["worn", "Retired", retirement ? [retirement.reason, ` That was on ${date(retirement.at)}.`] : "Retired: another item is expected to do better."];
  }
  if (position) return ["good", "Pinned", `An editor pinned it at position ${position}, so it is shown however it performs.`];
  if (missing.length) return ["plain", "Not in this slot", `This slot needs the tag ${missing.join(" and ")}, which this item lacks.`];
  if (!history.impressions && !history.windows.length) return ["plain", "Fresh", "Not tried here yet. It is waiting for its turn."];
  return ["good", "In play", retirement ? `Back for another try. Earlier: ${retirement.reason}` : "It stays in play for as long as no other item is expected to do better."];
}

function hints({ published_at: published, past, price }) {
  const known = [
    published && ["Published", date(Date.parse(published) / 1000)],
    past && ["Counted elsewhere", `${count(past.clicks, "click")} in ${count(past.impressions, "view")}`],
    price !== undefined && ["Price", price.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 })],
  ].filter(Boolean);
  return known.length > 0 &&
    card({ title: "What the catalogue knows", hint: "Readers are not shown these, and they are no part of this slot's totals." },
      table(known.map(([name]) => name), [known.map(([, value]) => value)]),
    );
}

function lifeCard({ buckets, retirements, threshold }, rows, measure) {
  const title = `${measure.name} over its life`;
  if (!rows.length) return card({ title }, empty("The chart begins with its first view."));
  const viewsAt = ({ at }) => sum(buckets.filter((bucket) => bucket.started_at <= at), "impressions");
  return card({ title },
    life(measure, rows, threshold, retirements.map(viewsAt)),
    h("ul.legend",
      h("li.line", measure.name),
      measure.range && h("li.band", "Where the true rate likely lies (95%)"),
      threshold !== null && h("li.bar", "The bar to clear now (threshold)"),
      retirements.length > 0 && h("li.end", "Retirement"),
    ),
    threshold !== null && h("small", "The bar is for a first view in first place. An item shown lower down, or to people who have seen it, can run below the bar and still be kept."),
  );
}

const evidence = (windows, measure) =>
  h("details.card", { "data-key": "evidence" }, h("summary", "The evidence that the policy weighs"),
    table(["Its last", measure.name, "At best"],
      windows.map(({ size, reward, bound }) => [count(size, "view"), measure.rate(reward / size), measure.rate(bound)]),
    ),
  );
