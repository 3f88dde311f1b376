// What an editor can do to an item.

import { call, isAdmin, mayEdit, path } from "../api.js";
import { h } from "../dom.js";
import { go } from "../place.js";
import { button } from "./blocks.js";
import { act, ask, toast } from "./forms.js";
import { editItem } from "./item-editor.js";
import { titleOf } from "./items.js";
import { boost, canBeShown, endBoost, pin, pinOf, unpin } from "./steering.js";

export function itemActions({ name: slot, settings, retired_by_hand: byHand }, item, state) {
  if (!mayEdit()) return null;
  const { id, hidden } = item;
  const inSlot = (verb) => () => call("POST", path`slots/${slot}/${verb}`, { id });
  const setHidden = (value) => () => call("PATCH", path`items/${id}`, { hidden: value });
  const isShown = canBeShown(item, byHand);
  return h("div.row.actions",
    button("Edit", () => editItem(item), "edit"),
    pinOf(settings, id) ? button("Unpin", unpin(slot, id), "pin") : isShown && button("Pin", () => pin(slot, id), "pin"),
    settings.boosts.some((each) => each.item === id)
      ? button("End boost", endBoost(slot, { item: id }), "boost")
      : isShown && button("Boost", () => boost(slot, id), "boost"),
    // A policy may bring back what it retired; only an editor's retirement lasts.
    !byHand.includes(id) &&
      button(state === "retired" ? "Keep retired" : "Retire", act("Retired from this slot until you revive it.", inSlot("retire"))),
    state === "retired" && button("Revive", act("Revived. It will get another try.", inSlot("revive"))),
    hidden
      ? button("Put back", act("Put back.", setHidden(false)), "hide")
      : button("Take down", act("Taken down from every slot.", setHidden(true)), "hide.danger"),
    isAdmin() && button("Delete", () => remove(slot, item), "delete.danger"),
  );
}

const remove = (slot, item) =>
  ask({
    title: "Delete this item?",
    content: h("p", `“${titleOf(item)}” and its history in every slot are lost. To stop showing it and keep them, take it down.`),
    confirm: "Delete item",
    async submit() {
      await call("DELETE", path`items/${item.id}`, undefined, {}, { "If-Match": item.etag });
      toast("Deleted.");
      go({ view: "catalogue", slot });
    },
  });
