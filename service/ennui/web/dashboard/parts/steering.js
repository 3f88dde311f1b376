// Pins and boosts: making, listing and ending them.

import { changeSettings, get, itemData, mayEdit, path } from "../api.js";
import { h } from "../dom.js";
import { until } from "../words.js";
import { button, card } from "./blocks.js";
import { field, readTime, timeField } from "./fields.js";
import { act, ask, toast } from "./forms.js";
import { itemRow, titleOf, unavailability } from "./items.js";

/** As `{ position, id, until }`. */
const pinsOf = ({ pinned }) => Object.entries(pinned).map(([position, pin]) => ({ position, ...(pin.id ? pin : { id: pin }) }));
const pinsWithout = (settings, id) => Object.fromEntries(Object.entries(settings.pinned).filter(([, pin]) => (pin.id ?? pin) !== id));
const boostsWithout = ({ boosts }, { item, tag }) => boosts.filter((each) => each.item !== item || each.tag !== tag);

/** Now, or once its time comes. */
export const canBeShown = (item, byHand) => !byHand.includes(item.id) && [undefined, "Scheduled"].includes(unavailability(item)?.[0]);
export const pinOf = (settings, id) => pinsOf(settings).find((pin) => pin.id === id);
export const boostsOf = ({ boosts }, { id, tags }) => boosts.filter((each) => each.item === id || tags.includes(each.tag));
export const boostWords = (boost) => `× ${boost.factor}${boost.tag ? ` for the tag ${boost.tag}` : ""}, ${until(boost.until)}`;

export const unpin = (slot, id) => act("Unpinned.", () => changeSettings(slot, (now) => ({ pinned: pinsWithout(now, id) })));
export const endBoost = (slot, subject) => act("The boost has ended.", () => changeSettings(slot, (now) => ({ boosts: boostsWithout(now, subject) })));

const endField = () => timeField("Until", "until", null, "Leave it empty to end it by hand.");

function readEnd(text) {
  if (text && new Date(text) <= Date.now()) throw new Error("until: That time has passed.");
  return readTime(text) ?? undefined;
}

export function pin(slot, id) {
  let warnedOf;
  ask({
    title: "Pin this item",
    content: [
      field("Position", { name: "position", type: "number", min: 1, max: 50, value: 1, required: true }, "1 is first. It stays there, however it performs."),
      endField(),
    ],
    confirm: "Pin",
    async submit(values) {
      const [position, end] = [String(Number(values.position)), readEnd(values.until)];
      const [item, { retired_by_hand: byHand }] = await Promise.all([get(path`items/${id}`), get(path`slots/${slot}`)]);
      if (!canBeShown(item, byHand)) throw new Error("It has meanwhile been taken down or retired, so a pin would show nothing.");
      await changeSettings(slot, (now) => {
        const holder = pinsOf(now).find((each) => each.position === position && each.id !== id)?.id;
        if (holder && holder !== warnedOf) throw Object.assign(new Error(), { holder });
        return { pinned: { ...pinsWithout(now, id), [position]: end ? { id, until: end } : id } };
      }).catch(async (error) => {
        if (!error.holder) throw error;
        warnedOf = error.holder;
        throw new Error(`position: “${titleOf({ id: warnedOf, data: await itemData(warnedOf) })}” is pinned there. Press Pin again to replace it.`);
      });
      toast(`Pinned at position ${position}.`);
    },
  });
}

/** With no item, it asks for a tag. */
export const boost = (slot, item) =>
  ask({
    title: item ? "Boost this item" : "Boost a tag",
    content: [
      !item && field("Tag", { name: "tag", required: true, pattern: ".*\\S.*" }),
      field("Factor", { name: "factor", type: "number", min: 0, max: 1000, step: "any", value: 2, required: true },
        "At 2 it is shown as if it earned twice as much, and at 0.5 half as much. What is learned does not change."),
      endField(),
    ],
    confirm: "Boost",
    async submit(values) {
      const added = { item, tag: values.tag?.trim(), factor: Number(values.factor), until: readEnd(values.until) };
      const { warnings } = await changeSettings(slot, (now) => ({ boosts: [...boostsWithout(now, added), added] }));
      toast(warnings.find((warning) => warning.startsWith("Boosts")) ?? "Boosted.");
    },
  });

export async function steeringCards({ name: slot, settings }) {
  const row = async (id, text, action, onclick) =>
    itemRow({ item: { id, data: await itemData(id) }, place: { slot }, detail: h("small", text), end: mayEdit() && button(action, onclick) });
  const pins = pinsOf(settings).map((each) => row(each.id, `Position ${each.position}, ${until(each.until)}`, "Unpin", unpin(slot, each.id)));
  const boosts = settings.boosts.map((each) =>
    each.item
      ? row(each.item, boostWords(each), "End boost", endBoost(slot, each))
      : h("li", h("div.about", boostWords(each)), mayEdit() && button("End boost", endBoost(slot, each))),
  );
  return [
    pins.length > 0 && card({ title: "Pinned items" }, h("ul.items", await Promise.all(pins))),
    card({ title: "Boosts", aside: mayEdit() && button("Boost a tag", () => boost(slot)) },
      boosts.length ? h("ul.items", await Promise.all(boosts)) : h("p.muted", "There are none. One item is pinned or boosted from its own page."),
    ),
  ];
}
