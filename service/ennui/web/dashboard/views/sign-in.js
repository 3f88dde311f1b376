// Asks for the admin key.

import { setKey } from "../api.js";
import { h } from "../dom.js";
import { notice } from "../parts/blocks.js";
import { field, form } from "../parts/forms.js";
import { brand } from "../parts/sidebar.js";

export const signIn = (problem) =>
  h("div.gate.stack",
    brand(),
    h("div.card",
      form({
        content: [
          h("h1", "Sign in"),
          field("Admin key", { type: "password", name: "key", required: true, autocomplete: "current-password" }, [
            "To get it, run ", h("code", "ennui key"), " where the service runs.",
          ]),
          problem && notice("worn", { role: "alert" }, problem),
        ],
        confirm: "Open the dashboard",
        submit: ({ key }) => setKey(key.trim()),
      }),
    ),
  );
