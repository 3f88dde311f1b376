// The choices of how a file is read, and the service's messages in their words.

import { isAdmin } from "../api.js";
import { h } from "../dom.js";
import { ZONE } from "../words.js";
import { check, field, lines, options, readLines, select } from "./fields.js";

const COLUMNS = {
  title: "Headline", url: "Link", image: "Picture", tags: "Tags", published_at: "Published", starts_at: "Show from",
  ends_at: "Show until", id: "Id", price: "Price", status: "Status", stock: "Stock", impressions: "Past views", clicks: "Past clicks",
};
const LABELS = {
  timezone: "Time zone",
  encoding: "Encoding",
  dates: "Order of dates",
  decimal: "Decimal mark",
  tag: "Tag every item",
  id_prefix: "Prefix for ids",
  sheet: "Sheet",
  items: "List, content type or zipped file",
  locale: "Language",
  url: "Link template",
  show_if: "Show only rows with",
  overwrite: "Replace corrections and other files' items",
  update_only: "Only update items that are already here",
  remove_missing: "Remove items that this file no longer lists",
};
const AUTOMATIC = ["", "Work it out"];
const ENCODINGS = {
  "utf-8": "Unicode (UTF-8)", "utf-16": "Unicode (UTF-16)", cp1252: "Western European", mac_roman: "Western European, Mac",
  cp1250: "Central European", cp1251: "Cyrillic", cp1253: "Greek", cp1254: "Turkish", cp1255: "Hebrew", cp1256: "Arabic",
  cp932: "Japanese", gb18030: "Chinese, simplified", big5: "Chinese, traditional", cp949: "Korean",
};

const columnLabel = (name) => `${COLUMNS[name] ?? name} column`;
const columnField = (name) => field(columnLabel(name), select(`column ${name}`, [AUTOMATIC]));
const text = (name, placeholder, hint) => field(LABELS[name], { name, placeholder }, hint);
const menu = (name, pairs, chosen, hint) => field(LABELS[name], select(name, pairs, chosen), hint);

export const optionFields = () => [
  h("div.fields",
    menu("timezone", [...new Set([ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone, zone]), ZONE, "For times that name none."),
    menu("encoding", [AUTOMATIC, ...Object.entries(ENCODINGS)], "", "If letters look wrong."),
  ),
  h("details", h("summary", "Columns"), h("div.stack", h("div.fields", Object.keys(COLUMNS).map(columnField)))),
  h("details", h("summary", "More options"),
    h("div.stack",
      h("div.fields",
        text("tag"),
        text("id_prefix"),
        menu("dates", [AUTOMATIC, ["day-first", "Day first"], ["month-first", "Month first"]], "", "For 01/02/2027."),
        menu("decimal", [AUTOMATIC, ["point", "Point"], ["comma", "Comma"]], "", "For 1.299."),
        text("sheet"),
        text("items"),
        text("locale", "en-US"),
        field(LABELS.show_if, lines("show_if"), "One a line, as in Status=Live."),
      ),
      text("url", "https://shop.example/products/{Handle}"),
      check(LABELS.overwrite, { name: "overwrite" }),
      check(LABELS.update_only, { name: "update_only" }),
    ),
  ),
  isAdmin() && check(LABELS.remove_missing, { name: "remove_missing" }, "Only those that came from a file of the same name."),
];

/** Fills the menus with the file's columns. `used` says which each field was read from. */
export function offerColumns(form, available, used = {}) {
  for (const control of form.querySelectorAll("[name^='column ']")) {
    const name = control.name.split(" ")[1];
    const automatic = !control.value && used[name]?.length ? ["", `Found: ${used[name].join(", ")}`] : AUTOMATIC;
    const none = name === "id" ? [] : [["=", "None"]];
    control.replaceChildren(...options([automatic, ...none, ...available.map((column) => [`=${column}`, column])], control.value));
  }
}

/** The query of `POST /items/import`. */
export function readOptions({ file, "column id": id, show_if: shown, tag, ...rest }) {
  const [columns, others] = [true, false].map((wanted) => Object.entries(rest).filter(([name]) => name.startsWith("column ") === wanted));
  const column = columns.filter(([, value]) => value).map(([name, value]) => name.split(" ")[1] + value);
  return { ...Object.fromEntries(others), filename: file.name, id: id.slice(1), tag: tag.trim(), column, show_if: readLines(shown) };
}

/** The importer's messages name the options of `ennui import`. */
export const reworded = (message) =>
  message
    .replaceAll(/\b([Gg])ive --/g, (_, first) => `${first === "G" ? "S" : "s"}et --`)
    .replaceAll(/--column (\w+)=(COLUMN|['"])?/g, (_, name, next) => `“${columnLabel(name)}”${next === "COLUMN" ? "" : ` to ${next ?? "None"}`}`)
    .replace("to None for none", "to None")
    .replaceAll(/--(dates|decimal|show-if) (?=\S)/g, "--$1 to ")
    .replaceAll(/--([a-z][a-z-]+)/g, (whole, name) => {
      const label = name === "id" ? columnLabel(name) : LABELS[name.replace("-", "_")];
      return label ? `“${label}”` : whole;
    });
