// An experiment's verdict, its lift, and each variant's figures.

import { itemData } from "../api.js";
import { h } from "../dom.js";
import { amount, change, measureOf, policyName, share, short, whole } from "../words.js";
import { badge, notice, table } from "./blocks.js";
import { eventCell, eventNames } from "./events.js";
import { titleOf } from "./items.js";
import { lifts } from "./plots.js";

const LISTED = 5;

async function policyWords({ policy: { name, items = [] } }) {
  const titles = await Promise.all(items.slice(0, LISTED).map(async (id) => titleOf({ id, data: await itemData(id) })));
  return [policyName(name), titles.length > 0 && `: ${titles.join("; ")}`, items.length > LISTED && `; and ${items.length - LISTED} more`];
}

export async function results(slot, { goal, variants, settings, winner, promoted, verdict, sample_ratio_ok: trusted }) {
  const policies = await Promise.all(settings.map(policyWords));
  const { noun } = measureOf(slot.settings);
  const earnings = `${goal ?? noun} per 100 ${variants[0].requests === null ? "views" : "requests"}`;
  const measured = variants
    .filter((variant) => variant.lift_interval)
    .map(({ name, lift, lift_interval: [low, high] }) => ({ name, lift, low, high }));
  const rows = variants.map((variant, at) => [
    [
      h("div", variant.name, " ", variant.name === winner && badge("good", "Winner"), " ", variant.name === promoted && badge("plain", "Promoted")),
      h("small.wrap", policies[at]),
    ],
    at ? change(variant.lift) : h("small", "control"),
    variant.lift_interval?.map(change).join(" to ") ?? "–",
    short(100 * (variant.reward_per_request ?? variant.rate ?? NaN)),
    whole(variant.requests),
    whole(variant.impressions),
    amount(variant.clicks),
    share(variant.share),
  ]);
  const names = eventNames(goal, ...variants);
  return [
    notice((!trusted && "worn") || (winner && "good") || "plain", verdict),
    measured.length > 0 && lifts(variants[0].name, measured),
    table(["Variant", "Lift", "95% interval", earnings, "Requests", "Views", noun, "Traffic"], rows),
    names.length > 0 && table(["Totals of", ...names], variants.map(({ name, events }) => [name, ...names.map((each) => eventCell(events, each))])),
  ];
}
