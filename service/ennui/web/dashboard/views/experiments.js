// A slot's experiments: their lift and verdict, and starting or ending one.

import { call, changeSettings, get, path } from "../api.js";
import { h } from "../dom.js";
import { badge, button, card, notice, slotHeading, table } from "../parts/blocks.js";
import { ask, field, select, toast } from "../parts/forms.js";
import { lifts } from "../parts/plots.js";
import { loadPolicies, policyPicker } from "../parts/policy-picker.js";
import { link } from "../place.js";
import { change, date, measureOf, policyName, share, short, whole } from "../words.js";

const LATEST = 5;

export async function experiments(place) {
  const route = path`slots/${place.slot}`;
  const [slot, { experiments: all }] = await Promise.all([get(route), get(`${route}/experiments`), loadPolicies()]);
  const shown = place.all ? all : all.slice(0, LATEST);
  const hint = "Split your readers between ways of choosing items, and see which earns more. It is safe to look at any time.";
  return [
    slotHeading(place),
    !slot.settings.variants.length &&
      card({ title: "No experiment is running", hint }, h("div.row", button("Start an experiment", () => start(slot), "primary"))),
    shown.map((experiment) => results(slot, experiment)),
    shown.length < all.length && h("a", { href: link({ ...place, all: 1 }) }, "See earlier experiments"),
  ];
}

function results(slot, experiment) {
  const { number, variants, settings, winner, verdict, started_at: started, ended_at: ended } = experiment;
  const measure = measureOf(slot.settings);
  const perRequest = variants[0].requests !== null;
  const earnings = `${measure.noun} per 100 ${perRequest ? "requests" : "views"}`;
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
  const hint = ended ? `${date(started)} to ${date(ended)}` : `Since ${date(started)}`;
  return card({ title: `Experiment ${number}`, hint, aside: ended ? badge("plain", "Ended") : badge("good", "Running") },
    notice((!experiment.sample_ratio_ok && "worn") || (winner && "good") || "plain", verdict),
    measured.length > 0 && lifts(variants[0].name, measured),
    table(["Variant", "Lift", "95% interval", earnings, "Requests", "Views", "Traffic"], rows),
    !ended && h("div.row.end", button("End experiment", () => end(slot.name, experiment))),
  );
}

const end = (slot, { variants, winner }) =>
  ask({
    title: "End the experiment",
    content: [
      !winner && notice("warn", "There is no clear winner yet."),
      field("Give all the traffic to", select("variant", variants.map(({ name }) => [name, name]), winner), "It starts from all that the slot has seen. The results stay on this page."),
    ],
    confirm: "End experiment",
    async submit({ variant }) {
      await call("POST", path`slots/${slot}/promote`, { variant });
      toast(`${variant} now gets all the traffic.`);
    },
  });

function start({ name: slot, settings }) {
  const list = h("div.stack");
  function add(policy, removable) {
    const name = h("input", { required: true, maxlength: 64, value: removable ? "" : policy.name });
    const weight = h("input", { type: "number", required: true, min: 0, step: "any", value: 50 });
    const picker = policyPicker(policy);
    const variant = h("fieldset.stack",
      h("legend", list.children.length ? "Challenger" : "Control, to compare against"),
      h("div.fields", field("Name", name), field("Parts of the traffic", weight)),
      picker,
      removable && h("div.row", button("Remove", () => variant.remove())),
    );
    variant.read = () => ({ name: name.value, weight: weight.valueAsNumber, policy: picker.read() });
    list.append(variant);
  }
  add({ name: "random" });
  add(settings.policy.name === "random" ? { name: "auto" } : settings.policy);
  ask({
    title: "Start an experiment",
    content: [list, h("div.row", button("Add a variant", () => add({ name: "auto" }, true)))],
    confirm: "Start",
    async submit() {
      await changeSettings(slot, () => ({ variants: [...list.children].map((variant) => variant.read()) }));
      toast("The experiment has started.");
    },
  });
}
