// Chooses a policy and its parameters. What there is to choose from comes from the service's OpenAPI document.

import { get } from "../api.js";
import { h } from "../dom.js";
import { policyHint, policyName } from "../words.js";
import { field, select } from "./fields.js";
import { itemPicker } from "./item-picker.js";

let policies;

export async function loadPolicies() {
  policies ??= Object.fromEntries(
    Object.values((await get("openapi.json")).components.schemas)
      .filter((schema) => schema.properties?.name?.const)
      .map((schema) => [schema.properties.name.const, schema]),
  );
}

/** An element with a `read()` that gives the policy's settings. Call `loadPolicies` first. */
export function policyPicker(policy) {
  const menu = select(null, Object.keys(policies).sort().map((name) => [name, policyName(name)]), policy.name);
  const hint = h("span");
  const parameters = h("div.fields");
  let readers;
  function draw() {
    const { properties, required = [] } = policies[menu.value];
    const given = menu.value === policy.name ? policy : {};
    const drawn = Object.entries(properties)
      .filter(([name]) => name !== "name")
      .map(([name, schema]) => ({ name, ...parameter(name, schema, given[name] ?? schema.default, required.includes(name)) }));
    readers = drawn.map(({ name, read }) => [name, read]);
    hint.textContent = policyHint(menu.value);
    parameters.replaceChildren(...drawn.map(({ element }) => element));
  }
  menu.addEventListener("change", draw);
  draw();
  const read = () => ({ name: menu.value, ...Object.fromEntries(readers.map(([name, value]) => [name, value()])) });
  return Object.assign(h("div.stack", field("How items are chosen", menu, hint), parameters), { read, menu });
}

function parameter(name, schema, value, required) {
  if (schema.type === "array") {
    const element = itemPicker(schema.title, name, value, "In the order that they are shown.");
    return { element, read: element.read };
  }
  const control = h("input", { type: "number", step: "any", value, required, "data-field": name });
  return { element: field(schema.title, control, schema.description), read: () => (control.value ? control.valueAsNumber : undefined) };
}
