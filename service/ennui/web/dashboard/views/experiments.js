// A slot's experiments: their lift and verdict, and starting or ending one.

import { call, changeSettings, get, isAdmin, path } from "../api.js";
import { h } from "../dom.js";
import { badge, button, card, notice, slotHeading } from "../parts/blocks.js";
import { field, select } from "../parts/fields.js";
import { ask, toast } from "../parts/forms.js";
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
      ? await experimentCard(slot, all[0])
      : card({ title: "No experiment is running", hint }, isAdmin() && h("div.row", button("Start an experiment", () => start(slot), "primary"))),
    rollout(slot, () => end(slot.name, all[0])),
    await Promise.all(shown.filter(({ ended_at: ended }) => ended).map((experiment) => experimentCard(slot, experiment))),
    shown.length < all.length && h("a", { href: link({ ...place, all: 1 }) }, "See earlier experiments"),
  ];
}

async function experimentCard(slot, experiment) {
  const { number, started_at: started, ended_at: ended } = experiment;
  const hint = ended ? `${date(started)} to ${date(ended)}` : `Since ${date(started)}`;
  return card({ title: `Experiment ${number}`, hint, aside: ended ? badge("plain", "Ended") : badge("good", "Running") },
    await results(slot, experiment),
    !ended && isAdmin() && h("div.row.end", button("End experiment", () => end(slot.name, experiment))),
  );
}

const end = (slot, { number, variants, winner }) =>
  ask({
    title: "End the experiment",
    content: [
      !winner && notice("warn", "There is no clear winner yet."),
      field("Give all the traffic to", select("variant", variants.map(({ name }) => [name, name]), winner), "It starts from all that the slot has seen. The results stay on this page."),
    ],
    confirm: "End experiment",
    async submit({ variant }) {
      const { etag } = await get(path`slots/${slot}`);
      const [latest] = (await get(path`slots/${slot}/experiments`)).experiments;
      if (latest.number !== number || latest.ended_at) throw new Error("A colleague has already ended or replaced this experiment.");
      await call("POST", path`slots/${slot}/promote`, { variant }, {}, { "If-Match": etag });
      toast(`${variant} now gets all the traffic.`);
    },
  });

function start({ name: slot, settings }) {
  const list = h("div.stack");
  function add(policy, removable) {
    const name = h("input", { required: true, maxlength: 64, "data-field": "name" });
    const weight = h("input", { type: "number", required: true, min: 0, step: "any", value: 50, "data-field": "weight" });
    const picker = policyPicker(policy);
    // The name follows the policy, until it is typed in.
    function suggest() {
      const taken = [...list.children].filter((other) => other !== variant).map((other) => other.read().name);
      const { value } = picker.menu;
      if (name.value === name.placeholder) name.value = name.placeholder = taken.includes(value) ? `${value} ${taken.length + 1}` : value;
    }
    picker.menu.addEventListener("change", suggest);
    const variant = h("fieldset.stack",
      h("legend", list.children.length ? "Challenger" : "Control, to compare against"),
      h("div.fields", field("Name", name), field("Parts of the traffic", weight)),
      picker,
      removable && h("div.row", button("Remove", () => variant.remove())),
    );
    variant.read = () => ({ name: name.value.trim(), weight: weight.valueAsNumber, policy: picker.read() });
    list.append(variant);
    suggest();
  }
  const learner = learns(settings.policy.name);
  add(learner ? { name: "random" } : settings.policy);
  add(learner ? settings.policy : { name: "auto" });
  ask({
    title: "Start an experiment",
    content: [list, h("div.row", button("Add a variant", () => add({ name: "auto" }, true)))],
    confirm: "Start",
    async submit() {
      const variants = [...list.children].map((variant, at) => {
        variant.dataset.field = at;
        return variant.read();
      });
      const repeated = variants.findIndex(({ name }, at) => variants.slice(0, at).some((other) => other.name === name));
      if (repeated >= 0) throw new Error(`variants.${repeated}.name: Another variant has this name.`);
      await changeSettings(slot, (now) => {
        if (now.variants.length) throw new Error("A colleague has started an experiment meanwhile.");
        return { variants };
      });
      toast("The experiment has started.");
    },
  });
}
