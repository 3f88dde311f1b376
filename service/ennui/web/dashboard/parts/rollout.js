// The safe way in: the page's own list alone, then a growing share for Automatic, then all of it.

import { call, isAdmin, path } from "../api.js";
import { h } from "../dom.js";
import { share } from "../words.js";
import { button, card, step } from "./blocks.js";
import { ask, toast } from "./forms.js";

const split = (part) => ({
  variants: [
    { name: "baseline", weight: 100 - part, policy: { name: "baseline" } },
    { name: "ennui", weight: part, policy: { name: "auto" } },
  ],
});

const STEPS = [
  {
    title: "Run on the page's own list",
    text: "Readers see what they do today, while Ennui learns from their clicks. Each request must bring that list: the snippet sends the element's own data-ennui-id items.",
    action: "Use the page's own list",
    change: { policy: { name: "baseline" } },
  },
  {
    title: "Give Automatic a tenth",
    text: "It starts from what was learned. Editors go on changing their list, and that restarts nothing.",
    action: "Give it a tenth",
    change: split(10),
  },
  {
    title: "Raise it to half",
    text: "An even split gives a verdict soonest. It counts as a new experiment; the tenth stay where they are.",
    action: "Raise it to half",
    change: split(50),
  },
  { title: "Promote the winner", text: "Once the verdict names one, end the experiment and give it all the traffic." },
];

/** How many steps are done, or null if some other experiment is running. */
function progress({ policy, variants }) {
  if (!variants.length) return policy.name === "baseline" ? 1 : 0;
  const [control, challenger] = variants;
  if (variants.length > 2 || control.policy.name !== "baseline" || challenger?.policy.name !== "auto") return null;
  return challenger.weight < control.weight ? 2 : 3;
}

export function rollout({ name: slot, settings, etag }, promote) {
  const done = progress(settings);
  if (done === null || !isAdmin()) return null;
  const [control, challenger] = settings.variants;
  const take = ({ title, text, action, change }) =>
    ask({
      title,
      content: h("p", text),
      confirm: action,
      async submit() {
        // A running variant keeps its name, and so its readers and what it has learned.
        const variants = change.variants?.map((variant, at) => ({ ...variant, name: settings.variants[at]?.name ?? variant.name }));
        await call("PATCH", path`slots/${slot}`, { ...change, variants }, {}, { "If-Match": etag });
        toast("Done.");
      },
    });
  const hint = challenger
    ? `Automatic has ${share(challenger.weight / (control.weight + challenger.weight))} of the traffic.`
    : "Prove the lift over the page that you have today, a step at a time.";
  return card({ title: "A safe way in", hint },
    h("ol.steps",
      STEPS.map((each, at) =>
        step(each.title, at < done ? "done" : at === done ? "next" : "later",
          at >= done && h("p.muted", each.text),
          at === done && h("div.row", button(each.action ?? "Promote", each.change ? () => take(each) : promote, "primary")),
        ),
      ),
    ),
  );
}
