// Uploads a catalogue file, and reports what came of each row.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, whole } from "../words.js";
import { button, notice } from "./blocks.js";
import { ask, check, dialog, field, lines, readLines, select } from "./forms.js";

const ROWS_LISTED = 100;
const DATES = [["", "Work it out"], ["day-first", "Day first"], ["month-first", "Month first"]];
const DECIMALS = [["", "Work it out"], ["point", "A point comes before the cents"], ["comma", "A comma comes before the cents"]];

export const upload = () =>
  ask({
    title: "Upload a file",
    content: [
      field("File", { type: "file", name: "file", required: true }, "CSV, Excel, JSON, a feed, a sitemap, or an export from a shop, a CMS or analytics. Items that are already here keep their history, and whatever the file has no column for."),
      check("Remove items that this file no longer lists", { name: "remove_missing" }, "Only those that came from a file of the same name."),
      h("details", h("summary", "More options"),
        h("div.stack",
          h("div.fields",
            field("Tag every item", { name: "tag" }),
            field("Id column", { name: "id" }),
            field("Prefix for ids", { name: "id_prefix" }),
            field("Dates like 01/02/2027", select("dates", DATES)),
            field("Time zone", { name: "timezone", placeholder: "Europe/Paris" }, "--timezone"),
            field("Prices like 1.299", select("decimal", DECIMALS), "--decimal"),
            field("Sheet", { name: "sheet" }, "--sheet"),
            field("List, content type or zipped file", { name: "items" }, "--items"),
            field("Language", { name: "locale", placeholder: "en-US" }, "--locale"),
            field("Encoding", { name: "encoding", placeholder: "cp1252" }, "--encoding"),
          ),
          field("Columns", lines("column"), "--column, one a line, as in title=Story heading"),
          field("Show only rows with", lines("show_if"), "--show-if, one a line, as in Status=Live"),
          field("Link template", { name: "url", placeholder: "https://shop.example/products/{Handle}" }),
          check("Replace other files' items that have the same ids", { name: "overwrite" }, "A prefix for ids keeps both."),
          check("Only update items that are already here", { name: "update_only" }),
          check("Check the file, but change nothing", { name: "dry_run" }),
        ),
      ),
    ],
    confirm: "Upload",
    async submit({ file, column, show_if: shown, ...options }) {
      const query = { filename: file.name, column: readLines(column), show_if: readLines(shown), ...options };
      const report = await call("POST", "items/import", file, query);
      setTimeout(() => tell(file.name, report, options.dry_run)); // once this dialog has handed the focus back
    },
  });

const named = (heading, items) =>
  items.length > 0 && [
    h("h3", `${heading}: ${count(items.length, "item")}`, items.length > ROWS_LISTED && `, of which here are ${ROWS_LISTED}`),
    h("pre", items.slice(0, ROWS_LISTED).map(({ id, title, fields }) => `${title ?? "No title"} (id ${id})${fields ? `: ${fields.join(", ")}` : ""}`).join("\n")),
  ];

const byLine = (tone, rows, sentence) =>
  rows.length > 0 && [
    notice(tone, sentence, rows.length > ROWS_LISTED && ` Here are the first ${ROWS_LISTED}.`),
    h("pre", rows.slice(0, ROWS_LISTED).map(({ line, cause }) => `Line ${line}: ${cause}`).join("\n")),
  ];

function tell(name, report, dryRun) {
  const { items, bad_rows: bad, warnings, skipped, notes } = report;
  const counts = ["added", "changed", "unchanged", "removed"].filter((kind) => report[kind]);
  const done = counts.map((kind) => `${whole(report[kind])} ${kind}`).join(", ");
  const outcome = dryRun ? `Nothing was changed${done && `. Uploading it would give ${done}`}` : done;
  const listed = (verb, rows) => named(dryRun ? `Would be ${verb.toLowerCase()}` : verb, rows);
  const remarks = [...Object.entries(skipped).map(([reason, rows]) => `${count(rows, "row")} skipped: ${reason}`), ...notes];
  dialog(`Read ${name}`, (close) => [
    notice(items ? "good" : "warn", `${count(items, "item")} found. `, outcome && `${outcome}.`),
    listed("Removed", report.removals),
    listed("Withheld", report.withheld),
    listed("Changed", report.changes),
    remarks.map((remark) => h("p.muted", remark)),
    notes.some((note) => note.includes(" --")) && h("small", "The upload form has these under “More options”."),
    byLine("warn", warnings, `${count(warnings.length, "value")} could not be read, but the rest of each row was.`),
    byLine("worn", bad, `${count(bad.length, "row")} could not be used.`),
    h("div.row.end", button("Done", close, "primary")),
  ]);
}
