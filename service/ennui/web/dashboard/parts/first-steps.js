// What to do next, for a slot that has had no traffic.

import { mayEdit } from "../api.js";
import { h } from "../dom.js";
import { link } from "../place.js";
import { count, tagWords } from "../words.js";
import { button, card, step } from "./blocks.js";
import { addItem } from "./item-editor.js";
import { upload } from "./upload.js";

const attribute = (text) => text.replaceAll("&", "&amp;").replaceAll('"', "&quot;");

const snippet = (slot) => `<div data-ennui-slot="${attribute(slot)}" data-ennui-count="3">
  <template><a data-ennui-href="url" data-ennui-text="title"></a></template>
</div>
<script src="${new URL("ennui.js", location.href)}" defer></script>`;

export function firstSteps({ name, settings }, eligible) {
  const tags = settings.tags.length > 0 && [
    ` This slot takes only items tagged ${tagWords(settings.tags)}; `,
    h("a", { href: link({ view: "settings", slot: name }) }, "change that"),
    ".",
  ];
  return h("div.narrow",
    card({ title: "Get started", hint: "Ennui shows what people click, and replaces it when they get bored." },
      h("ol.steps",
        eligible
          ? step("Add your items", "done", h("p.muted", `${count(eligible, "item")} ready to show.`))
          : step("Add your items", "next",
              h("p.muted", "Stories, products or banners, from a spreadsheet, a feed or a shop's export.", tags),
              mayEdit() && h("div.row", button("Upload a file", upload, "primary"), button("Add an item", () => addItem(name))),
            ),
        step("Put this slot on a page", eligible ? "next" : "later",
          h("p.muted", "Paste this where the items should appear, or ", h("a", { href: "docs" }, "call the API"), ". It reports clicks by itself."),
          h("pre", snippet(name)),
          h("p.muted", "To begin with no change for readers, take ", h("a", { href: link({ view: "experiments", slot: name }) }, "the safe way in"), "."),
        ),
        step("Watch it learn", "later",
          h("p.muted", "This page fills in with the first visitor. For a preview with a simulated audience, run ", h("code", "ennui demo"), "."),
        ),
      ),
    ),
  );
}
