// Uploads a catalogue file, and reports what came of each row.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, whole } from "../words.js";
import { button, notice } from "./blocks.js";
import { ask, check, dialog, field, select } from "./forms.js";

const ROWS_LISTED = 100;
const DATES = [["", "Work it out"], ["day-first", "Day first"], ["month-first", "Month first"]];

export const upload = () =>
  ask({
    title: "Upload a file",
    content: [
      field("File", { type: "file", name: "file", required: true }, "CSV, Excel, JSON, a feed or a shop's export. Items that are already here keep their history, and whatever the file has no column for."),
      check("Remove items that this file no longer lists", { name: "remove_missing" }, "Only those that came from a file of the same name."),
      h("details", h("summary", "More options"),
        h("div.stack",
          h("div.fields",
            field("Tag every item", { name: "tag" }),
            field("Id column", { name: "id" }),
            field("Prefix for ids", { name: "id_prefix" }),
            field("Dates like 01/02/2027", select("dates", DATES)),
          ),
          field("Link template", { name: "url", placeholder: "https://shop.example/products/{Handle}" }),
          check("Replace other files' items that have the same ids", { name: "overwrite" }, "A prefix for ids keeps both."),
          check("Check the file, but change nothing", { name: "dry_run" }),
        ),
      ),
    ],
    confirm: "Upload",
    async submit({ file, ...options }) {
      const report = await call("POST", "items/import", file, { filename: file.name, ...options });
      setTimeout(() => tell(file.name, report, options.dry_run)); // once this dialog has handed the focus back
    },
  });

const named = (heading, items) =>
  items.length > 0 && [
    h("h3", `${heading}: ${count(items.length, "item")}`, items.length > ROWS_LISTED && `, of which here are ${ROWS_LISTED}`),
    h("pre", items.slice(0, ROWS_LISTED).map(({ id, title, fields }) => `${title ?? "No title"} (id ${id})${fields ? `: ${fields.join(", ")}` : ""}`).join("\n")),
  ];

function tell(name, report, dryRun) {
  const { items, bad_rows: bad, skipped, notes } = report;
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
    notes.some((note) => note.includes(" --")) && h("small", "The upload form has the common options under “More options”; ", h("code", "ennui import"), " has them all."),
    bad.length > 0 && [
      notice("worn", `${count(bad.length, "row")} could not be used.`, bad.length > ROWS_LISTED && ` Here are the first ${ROWS_LISTED}.`),
      h("pre", bad.slice(0, ROWS_LISTED).map(({ line, cause }) => `Line ${line}: ${cause}`).join("\n")),
    ],
    h("div.row.end", button("Done", close, "primary")),
  ]);
}
