// An item's headline test: how each version is doing, adding one, and keeping one.

import { call, changeItem, mayEdit, path } from "../api.js";
import { h } from "../dom.js";
import { amount, roughChange, share, whole } from "../words.js";
import { badge, button, card, notice, table } from "./blocks.js";
import { field } from "./fields.js";
import { act, ask, toast } from "./forms.js";
import { address, readAddress } from "./item-editor.js";
import { picture, titleOf } from "./items.js";

const NAMES = [..."bcdefghi"];

export function headlineCard(item, standings, measure, goal) {
  const title = "Headline test";
  const aside = mayEdit() && (item.versions?.length ?? 0) < NAMES.length && button("Add a version", () => add(item));
  if (!standings.length) return aside && card({ title, aside, hint: "Try another headline or picture. Readers get whichever earns more." });
  const shownAs = (name) => ({ id: item.id, data: { ...item.data, ...item.versions?.find((each) => each.name === name)?.data } });
  const winner = standings.find((each) => each.is_winner);
  const rows = standings.map(({ name, views, reward, lift, share: part, is_winner: wins }) => [
    h("div.version", picture(shownAs(name)), h("div", titleOf(shownAs(name)), " ", wins && badge("good", "Winner"), h("div", h("small", name ?? "original")))),
    whole(views),
    amount(reward),
    measure.rate(reward / views),
    lift === null ? "–" : roughChange(lift),
    share(part),
    mayEdit() &&
      h("div.row.end",
        button("Keep", wins ? act("Kept. The test has ended.", () => keep(item, name)) : () => keepEarly(item, name, titleOf(shownAs(name))), wins ? "primary" : "plain"),
        name !== null && button("Remove", act("Removed.", () => changeItem(item.id, ({ versions = [] }) => ({ versions: versions.filter((each) => each.name !== name) })))),
      ),
  ]);
  return card({ title, aside, hint: ["In this slot, since each joined the test.", goal && ` They are judged by how often they lead to ${goal}.`] },
    winner ? notice("good", `“${titleOf(shownAs(winner.name))}” is clearly better.`) : notice("plain", "None is clearly better yet. Meanwhile the most promising get the most readers."),
    table(["Version", "Views", measure.noun, measure.name, "Estimated lift", "Of new readers", ""], rows),
    h("small", "The lift is against the original. It compares first views at the same times, so it can differ from the plain rates."),
  );
}

const keep = ({ id, etag }, version) => call("POST", path`items/${id}/keep`, { version }, {}, { "If-Match": etag });

const keepEarly = (item, name, title) =>
  ask({
    title: "End the test?",
    content: h("p", `“${title}” has not been shown to be the best. It stays in every slot, and the other versions are removed.`),
    confirm: "Keep this one",
    async submit() {
      await keep(item, name);
      toast("Kept. The test has ended.");
    },
  });

const add = (item) =>
  ask({
    title: "Add a version",
    content: [
      h("p.muted", `It competes with “${titleOf(item)}”. What you leave empty stays the same.`),
      field("Headline", { name: "title" }),
      field("Picture", address("image")),
    ],
    confirm: "Add version",
    async submit({ title, image }) {
      const given = Object.entries({ title: title.trim(), image: readAddress("image", image) });
      const data = Object.fromEntries(given.filter(([name, value]) => value && value !== item.data[name]));
      if (!Object.keys(data).length) throw new Error("title: Give another headline, or another picture.");
      await changeItem(item.id, ({ versions = [] }) => ({
        versions: [...versions, { name: NAMES.find((name) => versions.every((each) => each.name !== name)), data }],
      }));
      toast("It is being tested.");
    },
  });
