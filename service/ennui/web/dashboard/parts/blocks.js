// The small pieces that every view is made of.

import { h } from "../dom.js";
import { link } from "../place.js";

export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const notice = (tone, ...content) => h(`p.notice.${tone}`, ...content);
export const empty = (...content) => h("p.empty", ...content);

/** The first class of `kind` also tells a button from its neighbours when the page updates. */
export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);

export const card = ({ title, hint, aside }, ...content) =>
  h("section.card", { "data-key": title, "aria-label": title },
    h("header", h("div", h("h2", title), hint && h("small", hint)), aside),
    content,
  );

export const figures = (...each) =>
  h("dl.figures",
    each.filter(Boolean).map(({ name, value, note, tone = "plain" }) =>
      h("div.card", h("dt", name), h(`dd.value.${tone}`, value), h("dd", h("small", note))),
    ),
  );

export const table = (headings, rows) =>
  h("div.scroll",
    h("table",
      h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading)))),
      h("tbody", rows.map((cells) => h("tr", cells.map((cell, at) => h("td", { "data-heading": headings[at] }, cell))))),
    ),
  );

/** One of an `ol.steps`. Its state is done, next or later. */
export const step = (title, state, ...content) =>
  h(`li.stack.tight.${state}`, { "aria-current": state === "next" && "step" }, h("h3", title), content);

export const navLink = (text, place, current) =>
  h("a", { href: link(place), "aria-current": current && "page" }, text);

/** Links that each set one part of the address. Options are [value, text]. */
export const choices = (label, place, name, options, chosen) =>
  h("nav.choices", { "aria-label": label },
    h("small", label),
    h("div", options.map(([value, text]) => navLink(text, { ...place, [name]: value }, value === chosen))),
  );

const TABS = { overview: "Overview", report: "Report", retired: "Retired", learned: "Learned", experiments: "Experiments", settings: "Settings" };

export const slotHeading = ({ slot, view }) => [
  h("h1", slot === "default" ? "Default slot" : slot),
  h("nav.tabs", { "aria-label": "This slot" },
    Object.entries(TABS).map(([tab, text]) => navLink(text, { view: tab, slot }, tab === view)),
  ),
];
