// A slot's experiments: their lift and verdict, and starting or ending one.

import { call, changeSettings, get, path } from "../api.js";
import { h } from "../dom.js";
import { badge, button, card, notice, slotHeading } from "../parts/blocks.js";
import { ask, field, select, toast } from "../parts/forms.js";
import { loadPolicies, policyPicker } from "../parts/policy-picker.js";
import { results } from "../parts/results.js";
import { rollout } from "../parts/rollout.js";
import { link } from "../place.js";
import { date, learns } from "../words.js";

const LATEST = 5;

export async function experiments(place) {
  const route = path`slots/${place.slot}`;
  const [slot, { experiments: all }] = await Promise.all([get(route), get(`${route}/experiments`), loadPolicies()]);
  const shown = place.all ? all : all.slice(0, LATEST);
  const hint = "Split your readers between ways of choosing items, and see which earns more. It is safe to look at any time.";
  return [
    slotHeading(place),
    slot.warnings.map((warning) => notice("warn", warning)),
    all[0]?.ended_at === null
      ? experimentCard(slot, all[0])
      : card({ title: "No experiment is running", hint }, h("div.row", button("Start an experiment", () => start(slot), "primary"))),
    rollout(slot, () => end(slot.name, all[0])),
    shown.filter(({ ended_at: ended }) => ended).map((experiment) => experimentCard(slot, experiment)),
    shown.length < all.length && h("a", { href: link({ ...place, all: 1 }) }, "See earlier experiments"),
  ];
}

function experimentCard(slot, experiment) {
  const { number, started_at: started, ended_at: ended } = experiment;
  const hint = ended ? `${date(started)} to ${date(ended)}` : `Since ${date(started)}`;
  return card({ title: `Experiment ${number}`, hint, aside: ended ? badge("plain", "Ended") : badge("good", "Running") },
    results(slot, experiment),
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
  const learner = learns(settings.policy.name);
  add(learner ? { name: "random" } : settings.policy);
  add(learner ? settings.policy : { name: "auto" });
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
