// How a slot is doing, what it is showing, and what it has just given up on.

import { get, mayEdit, path } from "../api.js";
import { h } from "../dom.js";
import { badge, card, choices, empty, figures, notice, slotHeading } from "../parts/blocks.js";
import { eventFigure, eventsCard } from "../parts/events.js";
import { firstSteps } from "../parts/first-steps.js";
import { itemRow, retirementList } from "../parts/items.js";
import { sparkline } from "../parts/plots.js";
import { pinOf } from "../parts/steering.js";
import { stretches } from "../parts/stretches.js";
import { fittingSpan, SPANS, trafficCards } from "../parts/traffic.js";
import { link } from "../place.js";
import { change, count, learns, measureOf, roughChange, share, sum, tagWords, whole } from "../words.js";

const LEADERS = 7;
const LATEST_RETIREMENTS = 5;
const NEW_VIEWS = 200;
const LOW_ON_FRESH = 0.2;

export async function overview(place) {
  const route = path`slots/${place.slot}`;
  const [slot, now, { retirements }] = await Promise.all([
    get(route),
    get(`${route}/overview`),
    get(`${route}/retirements`, { limit: LATEST_RETIREMENTS, current: true }),
  ]);
  const warnings = slot.warnings.map((warning) => notice("warn", warning));
  if (!slot.impressions) return [slotHeading(place), warnings, firstSteps(slot, now.eligible)];

  const experiment = slot.settings.variants.length > 0 && (await get(`${route}/experiment`));
  const measure = measureOf(slot.settings);
  const span = Object.hasOwn(SPANS, place.span) ? place.span : fittingSpan(now.traffic);
  const points = now.traffic[span];
  const [views, reward] = [sum(points, "impressions"), sum(points, "reward")];
  const fresh = freshLeft(now);
  const [title, tabs] = slotHeading(place);
  const spans = Object.entries(SPANS).map(([value, { name }]) => [value, name]);
  return [
    h("div.row.apart", title, choices("Last", place, "span", spans, span)),
    tabs,
    warnings,
    freshWarning(place, slot.settings, fresh, now),
    figures(
      slot.settings.goal && eventFigure(slot.events, slot.settings.goal, "since the slot began"),
      { name: measure.name, value: measure.rate(reward / views), note: `${measure.total(reward)}, ${count(views, "view")}` },
      experiment ? liftFigure(place, experiment) : { name: "Views", value: whole(slot.settings.confirm_views ? slot.views : slot.impressions), note: "since the slot began" },
      { name: "Still fresh", value: whole(fresh), note: [`untried, of ${count(now.eligible, "item")}`, now.arrivals > 0 && `; ${whole(now.arrivals)} came today`] },
      { name: "Retirements", value: whole(now.retirements), note: "since the slot began" },
    ),
    trafficCards(points, span, measure),
    eventsCard(slot, slot.settings.goal, "Since the slot began, less refunds. Report has them by date."),
    h("div.columns.lists",
      showingCard(place, now.showing, slot.settings, measure),
      card({ title: "Just retired", hint: "What made way, and why.", aside: retirements.length > 0 && h("a", { href: link({ view: "retired", slot: slot.name }) }, "See all") },
        retirements.length ? await retirementList(slot.name, retirements) : empty(now.retirements ? "None is retired now." : "Nothing has been retired yet."),
      ),
    ),
  ];
}

/** Random rotation shows everything at once, so only what the learning policies have left counts. */
function freshLeft({ fresh, learners }) {
  const left = learners.filter(({ policy }) => learns(policy)).map((learner) => learner.fresh);
  return left.length ? Math.min(...left) : fresh;
}

/** A slot that is fed a steady stream tries each item as it comes, and needs no stock. */
function freshWarning({ slot }, { tags }, fresh, { eligible, arrivals }) {
  if (fresh > LOW_ON_FRESH * eligible || arrivals) return null;
  let text = `Fresh items are running out: ${whole(fresh)} of ${whole(eligible)} left to try.`;
  if (!fresh) text = "Every item has been tried, so there is nothing fresh to replace those that wear out.";
  if (!eligible) text = "This slot has nothing to show: its items have all ended, or been taken down or retired by hand.";
  if (!eligible && tags.length) text = `This slot has nothing to show: it takes only items tagged ${tagWords(tags)}, and none is available.`;
  return notice("warn", `${text} `, mayEdit() && h("a", { href: link({ view: "catalogue", slot }) }, "Add items"));
}

function liftFigure({ slot }, { variants: [control, ...others], sample_ratio_ok: trusted }) {
  const [best] = others.filter((variant) => variant.lift_interval).sort((a, b) => b.lift - a.lift);
  const note = (text) => h("a", { href: link({ view: "experiments", slot }) }, text);
  if (!best || !trusted) return { name: "Experiment", value: "–", note: note(trusted ? "Too early to say" : "Traffic is split wrongly") };
  const [low, high] = best.lift_interval;
  return {
    name: `Estimated lift over ${control.name}`,
    value: change(best.lift),
    tone: (low > 0 && "good") || (high < 0 && "worn") || "plain",
    note: note(`likely ${roughChange(low)} to ${roughChange(high)}`),
  };
}

function showingCard(place, showing, settings, measure) {
  const rows = (place.all ? showing : showing.slice(0, LEADERS)).map((item) => {
    const life = stretches(item.buckets, measure.range);
    return itemRow({
      item,
      place: { slot: place.slot },
      detail: h("div.row",
        h("meter", { value: item.share, max: showing[0].share, "aria-hidden": "true" }),
        h("small", `${share(item.share)} of views`),
        pinOf(settings, item.id) ? badge("plain", "Pinned") : trend(life),
      ),
      end: life.length > 0 && [sparkline(measure.name, life), h("span.rate", measure.rate(life.at(-1).rate))],
    });
  });
  const more = showing.length > LEADERS && h("a", { href: link({ ...place, all: place.all ? null : 1 }) }, place.all ? "See fewer" : "See more");
  return card({ title: "Showing now", hint: `Each item's share of the latest views, and its ${measure.name.toLowerCase()} lately.`, aside: more },
    rows.length ? h("ul.items", rows) : empty("Nothing that was shown lately is still available."),
  );
}

/** Fading once its latest rate is clearly below an earlier one. */
function trend(life) {
  const latest = life.at(-1);
  if (life.some(({ low }) => low > latest.high)) return badge("worn", "Fading");
  return latest?.views < NEW_VIEWS && badge("good", "New");
}
