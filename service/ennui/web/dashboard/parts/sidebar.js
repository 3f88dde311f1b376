// The way to each slot and to the catalogue.

import { call, get, isAdmin, path } from "../api.js";
import { h, update } from "../dom.js";
import { go } from "../place.js";
import { button, navLink } from "./blocks.js";
import { field } from "./fields.js";
import { ask } from "./forms.js";

const side = document.getElementById("side");
let drawn;

export const brand = () => h("div.brand", h("img", { src: "dashboard/icon.svg", alt: "", width: 26, height: 26 }), "Ennui");

export function sidebar(state) {
  if (drawn === (drawn = JSON.stringify(state))) return;
  if (!state) return side.replaceChildren();
  const { me, slots, place, paused, togglePause, lock } = state;
  const inSlot = !["catalogue", "changes", "keys"].includes(place.view);
  update(side,
    button("Skip to content", () => document.getElementById("view").focus(), "skip"),
    brand(),
    h("nav.places", { "aria-label": "Catalogue and slots" },
      navLink("Catalogue", { view: "catalogue", slot: place.slot }, place.view === "catalogue"),
      navLink("Changes", { view: "changes", slot: place.slot }, place.view === "changes"),
      isAdmin() && navLink("Keys", { view: "keys", slot: place.slot }, place.view === "keys"),
      h("small", "Slots"),
      slots.map((slot) => navLink(slot, { view: "overview", slot }, inSlot && slot === place.slot)),
      isAdmin() && button("+ New slot", newSlot),
    ),
    h("nav", { "aria-label": "Dashboard" },
      me && h("small.me", me.name === me.role ? me.name : `${me.name} (${me.role})`),
      button(paused ? "Resume updates" : "Pause updates", togglePause, paused ? "live.paused" : "live"),
      h("a.quiet", { href: "docs" }, "API"),
      button("Sign out", () => lock()),
    ),
  );
}

const newSlot = () =>
  ask({
    title: "New slot",
    content: [
      h("p.muted", "A slot is one place where items appear, such as a homepage banner or a newsletter. Each learns by itself."),
      field("Name", { name: "name", required: true, maxlength: 64 }, "Your pages ask for it by this name. No slashes."),
    ],
    confirm: "Create slot",
    async submit({ name }) {
      const slot = name.trim().replaceAll(/\s+/g, " ");
      if (!slot || slot.includes("/")) throw new Error("name: Give it a name, with no slash.");
      if ((await get("slots")).slots.some((each) => each.trim() === slot)) throw new Error("name: There is already a slot with this name.");
      await call("PUT", path`slots/${slot}`, {});
      go({ view: "settings", slot });
    },
  });
