// One item's story in a slot: how it has done, and why it is shown or retired.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { badge, card, choices, empty, figures, navLink, notice, table } from "../parts/blocks.js";
import { effectList } from "../parts/effects.js";
import { eventsCard } from "../parts/events.js";
import { headlineCard } from "../parts/headlines.js";
import { itemActions } from "../parts/item-actions.js";
import { picture, titleOf, unavailability, webAddress } from "../parts/items.js";
import { life } from "../parts/plots.js";
import { boostsOf, boostWords, pinOf } from "../parts/steering.js";
import { stretches } from "../parts/stretches.js";
import { lastList } from "../place.js";
import { ago, amount, count, date, dateOf, learns, measureOf, sum, tagWords, until, whole } from "../words.js";

export async function item(place) {
  const [slot, stored] = await Promise.all([get(path`slots/${place.slot}`), get(path`items/${place.id}`)]);
  const { variants, segments } = slot.settings;
  const variant = (variants.find(({ name }) => name === place.variant) ?? variants.find(({ policy }) => learns(policy.name)))?.name;
  const segment = segments.find((name) => name === place.segment);
  const history = await get(path`slots/${place.slot}/items/${place.id}`, { variant, segment });
  const measure = measureOf(slot.settings);
  const { views, reward } = history.whole_slot;
  const back = lastList ?? { view: "overview", slot: slot.name };
  const rows = stretches(history.buckets, measure.range);
  const [tone, state, sentence] = standing(slot, stored, history);
  const href = webAddress(stored.data.url);
  return [
    h("p.back", navLink(`← Back to ${["catalogue", "changes"].includes(back.view) ? `the ${back.view}` : back.slot}`, back)),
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
    boostsOf(slot.settings, stored).map((boost) => notice("plain", `Boosted ${boostWords(boost)}.`)),
    views > 0 &&
      figures(
        { name: "Views", value: whole(views), note: `in the slot ${slot.name}` },
        { name: measure.noun, value: amount(reward), note: history.last_shown_at && `last shown ${ago(history.last_shown_at)}` },
        { name: measure.name, value: measure.rate(reward / views), note: "over all those views" },
        history.index !== null && { name: "Forecast, at best", value: measure.rate(history.index), note: history.threshold !== null && `the bar to clear is ${measure.rate(history.threshold)}` },
      ),
    headlineCard(stored, history.versions, measure, slot.settings.goal),
    variants.length + segments.length > 0 &&
      h("div.row.apart",
        variants.length > 0 && choices("Variant", place, "variant", variants.map(({ name }) => [name, name]), history.variant),
        segments.length > 0 && choices("Audience", place, "segment", [[undefined, "Everyone else"], ...segments.map((name) => [name, name])], segment),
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
function standing({ settings, retired_by_hand: byHand }, stored, history) {
  const unavailable = unavailability(stored);
  const missing = settings.tags.filter((tag) => !stored.tags.includes(tag));
  const pin = pinOf(settings, stored.id);
  const [retirement] = history.retirements;
  if (unavailable) return ["warn", ...unavailable];
  if (pin && !byHand.includes(stored.id)) return ["good", "Pinned", `It is at position ${pin.position}, however it performs, ${until(pin.until)}.`];
  if (history.state === "retired") {
    return ["worn", "Retired", retirement ? [retirement.reason, ` That was on ${date(retirement.at)}.`] : "Retired: another item is expected to do better."];
  }
  if (missing.length) return ["plain", "Not in this slot", `This slot needs the tag ${tagWords(missing)}, which this item lacks.`];
  if (!history.whole_slot.views && !history.impressions) return ["plain", "Fresh", "Not tried here yet. It is waiting for its turn."];
  if (!settings.variants.length && !learns(settings.policy.name)) return ["good", "In play", "Its clicks do not decide whether it is shown here."];
  return ["good", "In play", retirement ? `Back for another try. Earlier: ${retirement.reason}` : "It stays in play for as long as no other item is expected to do better."];
}

function hints({ published_at: published, starts_at: starts, ends_at: ends, tags, past, price }) {
  const known = [
    published && ["Published", dateOf(published)],
    starts && ["Show from", dateOf(starts)],
    ends && ["Show until", dateOf(ends)],
    tags.length > 0 && ["Tags", h("span.wrap", tags.join(", "))],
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
  return card({ title, hint: `${measure.rate(rows[0].rate)} over its first views, and ${measure.rate(rows.at(-1).rate)} over its latest.` },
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
    table(["Its last", measure.name, "Forecast, at best"],
      windows.map(({ size, reward, bound }) => [count(size, "view"), measure.rate(reward / size), measure.rate(bound)]),
    ),
    h("small", "A forecast is for a first view in first place, from now on. So it can be above or below the rate so far."),
  );
