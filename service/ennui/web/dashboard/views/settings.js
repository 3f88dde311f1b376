// A slot's pins, boosts and settings, and deleting it.

import { call, get, isAdmin, path } from "../api.js";
import { h } from "../dom.js";
import { button, card, notice, slotHeading } from "../parts/blocks.js";
import { ask } from "../parts/forms.js";
import { loadPolicies } from "../parts/policy-picker.js";
import { settingsForm } from "../parts/settings-form.js";
import { steeringCards } from "../parts/steering.js";
import { go } from "../place.js";

export async function settings(place) {
  const [slot] = await Promise.all([get(path`slots/${place.slot}`), loadPolicies()]);
  return [
    slotHeading(place),
    slot.warnings.map((warning) => notice("warn", warning)),
    h("div.narrow.stack", { "data-key": `settings of ${slot.name}` },
      await steeringCards(slot),
      settingsForm(slot),
      slot.name !== "default" && isAdmin() &&
        card({ title: "Delete this slot", hint: "Its history and experiments go with it. The items stay." },
          h("div.row", button("Delete slot", () => remove(slot.name), "danger")),
        ),
    ),
  ];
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
