// What an editor can do to an item.

import { call, changeSettings, path } from "../api.js";
import { h } from "../dom.js";
import { button } from "./blocks.js";
import { act, ask, field, toast } from "./forms.js";

export const pinnedAt = (settings, id) => Object.keys(settings.pinned).find((position) => settings.pinned[position] === id);

const pinsWithout = ({ pinned }, id) => Object.fromEntries(Object.entries(pinned).filter(([, other]) => other !== id));

export function itemActions({ name: slot, settings, retired_by_hand: byHand }, { id, hidden }, state) {
  const inSlot = (verb) => () => call("POST", path`slots/${slot}/${verb}`, { id });
  const setHidden = (value) => () => call("PATCH", path`items/${id}`, { hidden: value });
  const unpin = () => changeSettings(slot, (now) => ({ pinned: pinsWithout(now, id) }));
  return h("div.row.actions",
    pinnedAt(settings, id) ? button("Unpin", act("Unpinned.", unpin), "pin") : button("Pin", () => pin(slot, id), "pin"),
    // A policy may bring back what it retired; only an editor's retirement lasts.
    !byHand.includes(id) &&
      button(state === "retired" ? "Keep retired" : "Retire", act("Retired from this slot until you revive it.", inSlot("retire"))),
    state === "retired" && button("Revive", act("Revived. It will get another try.", inSlot("revive"))),
    hidden
      ? button("Put back", act("Put back.", setHidden(false)), "hide")
      : button("Take down", act("Taken down from every slot.", setHidden(true)), "hide.danger"),
  );
}

const pin = (slot, id) =>
  ask({
    title: "Pin this item",
    content: field("Position", { name: "position", type: "number", min: 1, max: 50, value: 1, required: true },
      "1 is first. It stays there, however it performs, and replaces any item pinned there now."),
    confirm: "Pin",
    async submit({ position }) {
      await changeSettings(slot, (now) => ({ pinned: { ...pinsWithout(now, id), [Number(position)]: id } }));
      toast(`Pinned at position ${position}.`);
    },
  });
