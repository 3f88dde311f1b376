// Uploads a catalogue file, once its reader has seen what that will do.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, dateOf, whole } from "../words.js";
import { button, notice } from "./blocks.js";
import { field } from "./fields.js";
import { dialog, form, toast } from "./forms.js";
import { picture, titleOf } from "./items.js";
import { offerColumns, optionFields, readOptions, reworded } from "./upload-options.js";

const ROWS_LISTED = 100;
const KINDS = ["added", "changed", "unchanged", "removed"];

export function upload() {
  const [preview, choices] = [h("div.stack.tight"), h("div.stack", { hidden: true }, optionFields())];
  const stop = new AbortController();
  let edits = 0;
  let previewed;
  let isWriting = false;

  const send = (values, more) =>
    call("POST", "items/import", values.file, { ...readOptions(values), ...more }, { "X-Ennui-Cancel": "true" }, stop.signal);

  async function look() {
    const asked = edits;
    const report = await send(Object.fromEntries(new FormData(element)), { dry_run: true }).catch((error) => error);
    if (asked !== edits) return look();
    choices.hidden = false;
    if (report instanceof Error) throw report;
    offerColumns(element, report.available_columns, report.columns);
    preview.replaceChildren(h("div.stack.tight", previewOf(report)));
    previewed = asked;
    confirm.textContent = "Upload";
  }

  async function submit(values) {
    try {
      if (previewed !== edits) return await look();
      isWriting = true;
      const report = await send(values).finally(() => (isWriting = false));
      opened.close();
      dialog(`Uploaded ${values.file.name}`, (close) => [summary(report), remarks(report), h("div.row.end", button("Done", close, "primary"))]);
    } catch (error) {
      if (error.columns) offerColumns(element, error.columns);
      if (/--(column|id\b)/.test(error.message)) choices.querySelector("details").open = true;
      throw new Error(reworded(error.message).replace(/^./, (first) => first.toUpperCase()));
    }
  }

  const file = field("File", { type: "file", name: "file", required: true },
    "CSV, Excel, JSON, a feed, a sitemap, or an export from a shop, a CMS or analytics. Nothing changes until you have seen a preview.");
  const element = form({ content: [file, preview, choices], confirm: "Preview", submit, cancel: button("Cancel", () => opened.close()) });
  const confirm = element.querySelector(".send .primary");
  element.addEventListener("change", () => {
    edits += 1;
    confirm.textContent = "Preview";
    preview.replaceChildren();
    element.requestSubmit();
  });
  const opened = dialog("Upload a file", () => element);
  opened.addEventListener("close", () => {
    if (isWriting) toast("The upload was stopped. What was written by then stays; upload it again to finish.");
    stop.abort();
  });
}

function summary(report, tense = "") {
  const counts = KINDS.filter((kind) => report[kind]).map((kind) => `${whole(report[kind])} ${kind === "unchanged" ? "" : tense}${kind}`).join(", ");
  return notice(report.items ? "good" : "warn", `${count(report.items, "item")} found. `, counts && `${counts}.`);
}

function previewOf(report) {
  const facts = ({ tags, starts_at: starts, ends_at: ends, published_at: published, data }) =>
    [starts && `From ${dateOf(starts)}`, ends && `until ${dateOf(ends)}`, published && `published ${dateOf(published)}`, ...tags, data.url].filter(Boolean).join(" · ");
  return [
    summary(report, "to be "),
    h("ul.items", { "aria-label": "The first items" },
      report.preview.map((item) => h("li", picture(item), h("div.about", h("span.title", titleOf(item)), h("small.clip", facts(item))))),
    ),
    named("To be removed", report.removals, report.removed),
    named("To be withheld", report.withheld),
    named("To be changed", report.changes),
    named("To be added", report.additions, report.added),
    remarks(report),
  ];
}

const named = (heading, items, total = items.length) =>
  items.length > 0 &&
  h("details", h("summary", `${heading}: ${count(total, "item")}`, total > ROWS_LISTED && `, of which here are ${ROWS_LISTED}`),
    h("pre", items.slice(0, ROWS_LISTED).map(({ id, title, fields }) => `${title ?? id}${fields ? `: ${fields.join(", ")}` : ""}`).join("\n")),
  );

const byLine = (tone, rows, sentence) =>
  rows.length > 0 && [
    notice(tone, sentence, rows.length > ROWS_LISTED && ` Here are the first ${ROWS_LISTED}.`),
    h("pre", rows.slice(0, ROWS_LISTED).map(({ line, cause }) => `Line ${line}: ${reworded(cause)}`).join("\n")),
  ];

const remarks = ({ bad_rows: bad, warnings, skipped, notes }) => [
  Object.entries(skipped).map(([reason, rows]) => h("p.muted", `${count(rows, "row")} skipped: ${reason}`)),
  notes.map((note) => h("p.muted", reworded(note))),
  byLine("warn", warnings, `${count(warnings.length, "value")} could not be read, but the rest of each row was.`),
  byLine("worn", bad, `${count(bad.length, "row")} could not be used.`),
];
