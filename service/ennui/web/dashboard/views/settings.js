// Edits or deletes a slot.

import { call, changeSettings, get, path } from "../api.js";
import { h } from "../dom.js";
import { button, card, slotHeading } from "../parts/blocks.js";
import { act, ask, check, field, form, lines, readLines, toast } from "../parts/forms.js";
import { loadPolicies, policyPicker } from "../parts/policy-picker.js";
import { go, link } from "../place.js";

const HOUR = 3600;

export async function settings(place) {
  const [slot] = await Promise.all([get(path`slots/${place.slot}`), loadPolicies()]);
  return [
    slotHeading(place),
    h("div.narrow.stack", { "data-key": `settings of ${slot.name}` },
      editor(slot),
      pins(slot),
      slot.name !== "default" &&
        card({ title: "Delete this slot", hint: "Its history and experiments go with it. The items stay." },
          h("div.row", button("Delete slot", () => remove(slot.name), "danger")),
        ),
    ),
  ];
}

function editor({ name: slot, settings: stored, events }) {
  const picker = policyPicker(stored.policy);
  const number = (name, value, more) => ({ name, value, type: "number", step: "any", ...more });
  const read = (values) => ({
    policy: picker.read(),
    goal: values.goal.trim() || null,
    tags: readLines(values.tags),
    fields: readLines(values.fields),
    segments: readLines(values.segments),
    fallback: readLines(values.fallback),
    frequency_cap: values.cap ? Number(values.cap) : null,
    confirm_views: "confirm_views" in values,
    wait: values.wait * HOUR,
    reward_range: values.least || values.most ? [Number(values.least), Number(values.most)] : null,
    events_kept: Number(values.events_kept),
  });
  const element = form({
    content: [
      card({ title: "What it shows", hint: stored.variants.length > 0 && "While the experiment runs, its variants choose the items." },
        h("div", { hidden: stored.variants.length > 0 }, picker),
        h("div.fields",
          field("Only items tagged", lines("tags", stored.tags), "One tag a line; an item needs them all."),
          field("Most times one person sees an item", number("cap", stored.frequency_cap, { min: 1, max: 100, step: 1, placeholder: "No limit" })),
        ),
      ),
      card({ title: "What it counts" },
        field("Goal", { name: "goal", value: stored.goal, list: "event-names", maxlength: 64, placeholder: "Clicks" },
          "The event whose value it maximises, such as purchase. Changing it restarts a running experiment."),
        h("datalist", { id: "event-names" }, Object.keys(events).map((value) => h("option", { value }))),
        check("Count a view only once it is on screen", { name: "confirm_views", checked: stored.confirm_views }, "For slots that people may not scroll to."),
        h("div.fields",
          field("Hours to wait for a click", number("wait", stored.wait / HOUR, { min: 0, required: true }), "Later clicks and events, such as purchases, are not counted."),
          field("Audiences that learn apart", lines("segments", stored.segments), "One a line, such as mobile and desktop."),
        ),
      ),
      h("details.card", h("summary", "For developers"),
        h("div.stack", h("div.fields",
          field("Public fields", lines("fields", stored.fields), "The item data that pages get, one a line."),
          field("Fallback items", lines("fallback", stored.fallback), "Ids to show while the store is down."),
          field("Events kept for export", number("events_kept", stored.events_kept, { min: 0, step: 1, required: true })),
          field("Lowest reward", number("least", stored.reward_range?.[0]), "Leave both empty for no bounds."),
          field("Highest reward", number("most", stored.reward_range?.[1]), "A new range starts learning afresh."),
        )),
      ),
    ],
    confirm: "Save changes",
    async submit(values) {
      const now = read(values);
      const changed = Object.entries(now).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(saved[name]));
      await changeSettings(slot, () => Object.fromEntries(changed));
      saved = now;
      toast("Saved.");
    },
  });
  let saved = read(Object.fromEntries(new FormData(element)));
  return element;
}

function pins({ name: slot, settings: { pinned } }) {
  const unpin = (position) =>
    act("Unpinned.", () => changeSettings(slot, (now) => ({ pinned: { ...now.pinned, [position]: undefined } })));
  const rows = Object.entries(pinned).map(([position, id]) =>
    h("li.row.apart",
      h("span", `Position ${position}: `, h("a", { href: link({ view: "item", slot, id }) }, id)),
      button("Unpin", unpin(position)),
    ),
  );
  return rows.length > 0 && card({ title: "Pinned items" }, h("ul.stack.tight", rows));
}

const remove = (slot) =>
  ask({
    title: `Delete ${slot}?`,
    content: h("p", "Everything that it has learned is lost, and pages that ask for it will get an error. This cannot be undone."),
    confirm: "Delete slot",
    async submit() {
      await call("DELETE", path`slots/${slot}`);
      go({ view: "overview" });
    },
  });
