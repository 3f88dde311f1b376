// Named keys: making one, and ending one.

import { call, get, path } from "../api.js";
import { h } from "../dom.js";
import { button, card, empty, table } from "../parts/blocks.js";
import { field, select } from "../parts/fields.js";
import { ask, dialog, toast } from "../parts/forms.js";

const ROLES = {
  reader: "Reader: sees the dashboard and reports",
  editor: "Editor: also adds, edits, pins and takes down items",
  server: "Server: reports purchases and other events, and erases a viewer",
  admin: "Admin: everything",
};

export async function keys() {
  const rows = (await get("keys")).keys.map(({ name, role }) => [name, role, button("End", () => end(name), "danger")]);
  return [
    h("h1", "Keys"),
    h("div.narrow",
      card({ title: "Named keys", hint: "Give each person and system a key of their own. Changes are recorded under its name.", aside: button("New key", add, "primary") },
        rows.length ? table(["Name", "Role", ""], rows) : empty("There are none yet."),
      ),
    ),
  ];
}

const add = () =>
  ask({
    title: "New key",
    content: [
      field("Name", { name: "name", required: true, maxlength: 64 }, "Who or what will use it, such as night-desk. No slashes."),
      field("Role", select("role", Object.entries(ROLES))),
    ],
    confirm: "Make key",
    async submit(wanted) {
      const { key } = await call("POST", "keys", { ...wanted, name: wanted.name.trim() });
      dialog(`The key for ${wanted.name}`, (close) => [
        h("p", "Copy it now. It cannot be shown again."),
        h("pre", key),
        h("div.row.end", button("Done", close, "primary")),
      ]);
    },
  });

const end = (name) =>
  ask({
    title: `End the key ${name}?`,
    content: h("p", "Whatever uses it is refused within a second. This cannot be undone."),
    confirm: "End key",
    async submit() {
      await call("DELETE", path`keys/${name}`);
      toast("The key has ended.");
    },
  });
