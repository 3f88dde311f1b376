// Asks for a key.

import { setKey } from "../api.js";
import { h } from "../dom.js";
import { notice } from "../parts/blocks.js";
import { field } from "../parts/fields.js";
import { form } from "../parts/forms.js";
import { brand } from "../parts/sidebar.js";

export const signIn = (problem) =>
  h("div.gate.stack",
    brand(),
    h("div.card",
      form({
        content: [
          h("h1", "Sign in"),
          field("Your key, or the admin key", { type: "password", name: "key", required: true, autocomplete: "current-password" }, [
            "An admin makes yours under Keys. Where the service runs, ", h("code", "ennui key"), " prints the admin key.",
          ]),
          problem && notice("worn", { role: "alert" }, problem),
        ],
        confirm: "Open the dashboard",
        submit: ({ key }) => setKey(key.trim()),
      }),
    ),
  );
