// A slot over a range of dates, to read, print or save as CSV.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { button, card, empty, figures, slotHeading, table } from "../parts/blocks.js";
import { eventCell, eventFigure, eventNames, eventsCard } from "../parts/events.js";
import { field } from "../parts/fields.js";
import { act, form } from "../parts/forms.js";
import { results } from "../parts/results.js";
import { go, link } from "../place.js";
import { amount, count, measureOf, whole } from "../words.js";

const DAY_MS = 86_400_000;
const SPANS = { Week: 7, "4 weeks": 28, Quarter: 91, Year: 365 };

const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);

export async function report(place) {
  const route = path`slots/${place.slot}`;
  const [slot, found] = await Promise.all([get(route), get(`${route}/report`, { from: place.from, to: place.to })]);
  const { goal, totals, days, items, experiments, first_day: from, last_day: to } = found;
  const lifts = await Promise.all(experiments.map((experiment) => results(slot, experiment)));
  const { noun } = measureOf(slot.settings);
  const names = eventNames(goal, totals);
  const earned = ({ reward, events }) => [amount(reward), ...names.map((name) => eventCell(events, name))];
  const traffic = (day) => [whole(day.requests), whole(day.impressions), ...(slot.settings.confirm_views ? [whole(day.views)] : []), ...earned(day)];
  const csv = (name) => button("Save as CSV", act("Saved.", () => save(place.slot, name, { from, to })));
  const itemName = ({ id, title }) => (id === null ? "An item since deleted" : h("a.wrap", { href: link({ view: "item", slot: place.slot, id }) }, title ?? id));
  return [
    slotHeading(place),
    range(place, from, to),
    h("p.muted", `${from} to ${to}, in UTC. Clicks and events count on the day that their item was served.`, names.length > 0 && " An event's value has its count in brackets."),
    totals.requests === 0 && !items.length
      ? card({ title: "By day" }, empty("This slot has no traffic on record for these days."))
      : [
          figures(
            goal && eventFigure(totals.events, goal, "less refunds"),
            { name: "Requests", value: whole(totals.requests), note: `over ${count(days.length, "day")}` },
            { name: "Items served", value: whole(totals.impressions), note: slot.settings.confirm_views && `${whole(totals.views)} were seen` },
            { name: noun, value: amount(totals.reward) },
          ),
          eventsCard(totals, goal, "Less refunds and corrections."),
          experiments.map((experiment, at) =>
            card({ title: `Lift in experiment ${experiment.number}`, hint: "On these days.", aside: csv("lift") }, lifts[at]),
          ),
          card({ title: "Leading items", hint: "After two days, an item keeps its figures for a day only if it was among that day's leading 100.", aside: csv("items") },
            table(["Item", "Served", noun, ...names], items.map((item) => [itemName(item), whole(item.impressions), ...earned(item)])),
          ),
          card({ title: "By day", aside: csv("days") },
            table(["Date", "Requests", "Items served", ...(slot.settings.confirm_views ? ["Seen"] : []), noun, ...names],
              [...days.map((day) => [day.date, ...traffic(day)]), ["Total", ...traffic(totals)].map((cell) => h("strong", cell))],
            ),
          ),
        ],
  ];
}

const range = (place, from, to) =>
  h("div.range.row.apart", { "data-key": `${from} ${to}` },
    form({
      content: [field("From", { type: "date", name: "from", value: from, required: true }), field("To", { type: "date", name: "to", value: to, required: true })],
      confirm: "Show",
      submit(dates) {
        if (dates.from > dates.to) throw new Error("to: It is before the first date.");
        go({ ...place, ...dates });
      },
    }),
    h("div.row",
      h("nav.choices", { "aria-label": "Last" },
        h("small", "Last"),
        h("div", Object.entries(SPANS).map(([name, days]) =>
          h("a", { href: link({ ...place, from: daysAgo(days - 1), to: null }), "aria-current": from === daysAgo(days - 1) && to === daysAgo(0) && "page" }, name),
        )),
      ),
      button("Print", () => print()),
    ),
  );

async function save(slot, name, dates) {
  const href = URL.createObjectURL(await get(path`slots/${slot}/report.csv`, { table: name, ...dates }));
  h("a", { href, download: `${slot} ${name} ${dates.from} to ${dates.to}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
