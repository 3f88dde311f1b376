// Named events, such as purchases, with the slot's goal first.

import { h } from "../dom.js";
import { amount, whole } from "../words.js";
import { badge, card, table } from "./blocks.js";

/** The names that any of these totals have. */
export const eventNames = (goal, ...totals) =>
  [...new Set([goal, ...totals.flatMap(({ events }) => Object.keys(events))])].filter(Boolean);

const totalOf = (events, name) => (Object.hasOwn(events, name) ? events[name] : { count: 0, value: 0 });

/** Its value, and its count too unless that says the same. */
export function eventCell(events, name) {
  const { count, value } = totalOf(events, name);
  return count === value ? whole(count) : [amount(value), " ", h("small", `(${whole(count)})`)];
}

export function eventFigure(events, name, when) {
  const { count, value } = totalOf(events, name);
  return { name: `Value of ${name}`, value: amount(value), note: `from ${whole(count)}, ${when}` };
}

export const eventsCard = ({ events }, goal, hint) =>
  Object.keys(events).length > 0 &&
  card({ title: "Events", hint },
    table(["Event", "Count", "Value"],
      eventNames(goal, { events }).map((name) => [
        [name, " ", name === goal && badge("good", "Goal")],
        whole(totalOf(events, name).count),
        amount(totalOf(events, name).value),
      ]),
    ),
  );
