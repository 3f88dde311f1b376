// What a slot has worked out about its readers.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { card, choices, empty, figures, notice, slotHeading } from "../parts/blocks.js";
import { effectList } from "../parts/effects.js";
import { weights } from "../parts/plots.js";
import { count, duration, learns, measureOf, policyName, share, short } from "../words.js";

export async function learned(place) {
  const route = path`slots/${place.slot}`;
  const [{ settings }, { learners }] = await Promise.all([get(route), get(`${route}/overview`)]);
  const [busiest] = learners.toSorted((one, other) => learns(other.policy) - learns(one.policy) || other.views - one.views);
  const learner = learners[place.learner] ?? busiest;
  const { threshold, click_delay_seconds: delay, clicked_weight: clicked } = learner.learned;
  const { repeat_weights: repeats, position_weights: positions, effects } = learner.learned;
  const { goal_per_click: worth, goal_delay_seconds: goalDelay } = learner.learned;
  const names = learners.map(({ variant, segment }, at) => [at, [variant, segment].filter(Boolean).join(" · ") || "Everyone else"]);
  const known = (value, note) => (value == null ? "not known yet" : note);
  return [
    slotHeading(place),
    learners.length > 1 && choices("Learned by", place, "learner", names, learners.indexOf(learner)),
    learner.policy !== "auto" && notice("plain", `${policyName(learner.policy)} does not learn about boredom, positions, delay, tags or context. Automatic does.`),
    learner.policy === "auto" && h("p.muted", learner.views ? `These are estimates, from ${count(learner.views, "view")}.` : "There have been no views here yet."),
    figures(
      { name: "The bar to clear", value: measureOf(settings).rate(threshold), note: known(threshold, `what an item${settings.goal ? " of the usual worth" : ""} must promise to be shown`) },
      { name: "Click delay", value: delay == null ? "–" : duration(delay), note: known(delay, "half of all clicks arrive within this time") },
      { name: "After a click", value: share(clicked), note: known(clicked, "of the usual interest in that item is left") },
      settings.goal && { name: "A click is worth", value: short(worth ?? NaN), note: known(worth, `in ${settings.goal}, by estimate, at the usual price`) },
      settings.goal && { name: `Delay of ${settings.goal}`, value: goalDelay == null ? "–" : duration(goalDelay), note: known(goalDelay, "half of them come within this time") },
    ),
    learner.policy === "auto" &&
      card({ title: "What matters here", hint: "Estimates from this slot's clicks. Each appears once the evidence for it is clear." },
        effects.length > 0
          ? effectList(effects, { slot: place.slot, variant: learner.variant, segment: learner.segment })
          : empty("Nothing is clear yet. This needs traffic, and items with tags, dates or past counts, or pages that send a context."),
      ),
    h("div.columns",
      card({ title: "Boredom", hint: "Clicks on each repeat view by the same person, against the first." },
        repeats.length > 1
          ? [weights("View", repeats), h("p", `A second view earns about ${share(repeats[1])} of the clicks of a first.`)]
          : empty("This appears once people see an item twice often enough to measure it. They are told apart by the viewer id that pages send."),
      ),
      card({ title: "Position", hint: "Clicks in each position, against the first. Items are judged with this in mind." },
        positions.length > 1
          ? [weights("Position", positions), h("p", `Second place earns about ${share(positions[1])} of the clicks of first place.`)]
          : empty("This appears once enough items have been shown below first place."),
      ),
    ),
  ];
}
