// An experiment's verdict, its lift, and each variant's figures.

import { h } from "../dom.js";
import { amount, change, measureOf, policyName, share, short, whole } from "../words.js";
import { badge, notice, table } from "./blocks.js";
import { eventCell, eventNames } from "./events.js";
import { lifts } from "./plots.js";

export function results(slot, { goal, variants, settings, winner, verdict, sample_ratio_ok: trusted }) {
  const { noun } = measureOf(slot.settings);
  const earnings = `${goal ?? noun} per 100 ${variants[0].requests === null ? "views" : "requests"}`;
  const measured = variants
    .filter((variant) => variant.lift_interval)
    .map(({ name, lift, lift_interval: [low, high] }) => ({ name, lift, low, high }));
  const rows = variants.map((variant, at) => [
    [h("div", variant.name, " ", variant.name === winner && badge("good", "Winner")), h("small", policyName(settings[at].policy.name))],
    at ? change(variant.lift) : h("small", "control"),
    variant.lift_interval?.map(change).join(" to ") ?? "–",
    short(100 * (variant.reward_per_request ?? variant.rate ?? NaN)),
    whole(variant.requests),
    whole(variant.impressions),
    share(variant.share),
  ]);
  const names = eventNames(goal, ...variants);
  return [
    notice((!trusted && "worn") || (winner && "good") || "plain", verdict),
    measured.length > 0 && lifts(variants[0].name, measured),
    table(["Variant", "Lift", "95% interval", earnings, "Requests", "Views", "Traffic"], rows),
    names.length > 0 &&
      table(["Totals of", noun, ...names],
        variants.map(({ name, clicks, events }) => [name, amount(clicks), ...names.map((each) => eventCell(events, each))]),
      ),
  ];
}
