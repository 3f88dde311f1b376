// A slot's click rate and traffic over time.

import { h } from "../dom.js";
import { sum } from "../words.js";
import { card, empty } from "./blocks.js";
import { overTime } from "./plots.js";

export const SPANS = {
  second: { name: "3 minutes", clock: "%H:%M:%S", each: "a second", tick: 1000 },
  minute: { name: "3 hours", clock: "%H:%M", each: "a minute", tick: 60_000 },
  hour: { name: "Week", clock: "%a %H:%M", each: "an hour", tick: 60_000 },
};
const BUSY_VIEWS_A_SECOND = 20;
const MOST_RATE_POINTS = 45;

/** The longest span that has something to show, and seconds only for a new or busy slot. */
export function fittingSpan({ second, minute, hour }) {
  if (hour.length > 6 || !minute.length) return "hour";
  const busy = sum(second, "impressions") > BUSY_VIEWS_A_SECOND * second.length;
  return second.length && (minute.length <= 3 || (busy && minute.length <= 15)) ? "second" : "minute";
}

export function trafficCards(points, span, measure) {
  const { name, clock, each, tick } = SPANS[span];
  // The last period is still filling, and would look like a collapse in traffic.
  const complete = points.length > 4 && sum(points.slice(0, -1), "impressions") ? points.slice(0, -1) : points;
  const views = complete.map(({ at, impressions }) => ({ at: at * 1000, value: impressions }));
  const step = Math.ceil(complete.length / MOST_RATE_POINTS);
  const period = complete[1]?.at - complete[0]?.at || 1;
  const rates = [...Map.groupBy(complete, ({ at }) => Math.floor(at / period / step)).values()]
    .filter((group) => sum(group, "impressions"))
    .map((group) => ({ at: group.at(-1).at * 1000, value: sum(group, "reward") / sum(group, "impressions") }));
  const quiet = () => empty(`No views in the last ${name.toLowerCase()}.`);
  return h("div.columns",
    card({ title: measure.name }, rates.length ? overTime(measure.name, rates, { format: measure.axis, clock, tick }) : quiet()),
    card({ title: `Views ${each}` }, rates.length ? overTime("Views", views, { format: ",.3~s", clock, tick, step: 1, colour: "var(--muted)" }) : quiet()),
  );
}
