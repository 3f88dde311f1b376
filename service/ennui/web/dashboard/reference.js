// The API reference, drawn from the service's own OpenAPI document.

import { h } from "./dom.js";
import { badge, card, table } from "./parts/blocks.js";

const TONES = { get: "good", delete: "worn" };
const LIMITS = {
  default: "default",
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  exclusiveMaximum: "below",
  maxLength: "longest",
  maxItems: "most elements",
};

const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
const joined = (parts, between) => parts.flatMap((part, at) => (at ? [between, part] : [part]));

function typeOf(schema = {}) {
  const name = schema.$ref?.split("/").pop();
  const options = schema.anyOf ?? schema.oneOf;
  const values = schema.enum ?? ("const" in schema && [schema.const]);
  if (name) return h("a", { href: `#${name}` }, name);
  if (options) return joined(options.map(typeOf), " or ");
  if (values) return joined(values.map((value) => h("code", JSON.stringify(value))), " or ");
  if (schema.prefixItems) return ["[", joined(schema.prefixItems.map(typeOf), ", "), "]"];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (schema.additionalProperties instanceof Object) return ["map of ", typeOf(schema.additionalProperties)];
  return schema.format ?? schema.type ?? "any";
}

function fieldRow(name, schema, required, where) {
  const rules = { ...schema.anyOf?.[0], ...schema };
  const limits = Object.entries(LIMITS).filter(([rule]) => rules[rule] != null);
  const facts = [where, required && "required", ...limits.map(([rule, word]) => `${word} ${JSON.stringify(rules[rule])}`)];
  return [h("code", name), typeOf(schema), [prose(schema.description), " ", h("small", facts.filter(Boolean).join(" · "))]];
}

function fields(schema) {
  const rows = Object.entries(schema.properties ?? {}).map(([name, field]) =>
    fieldRow(name, field, schema.required?.includes(name)),
  );
  return rows.length ? table(["Field", "Type", "Notes"], rows) : h("p", typeOf(schema));
}

/** The model that a body is, or is a list of. */
function modelIn(schema) {
  if (!schema || schema.properties) return schema;
  return modelIn(components.schemas[schema.$ref?.split("/").pop()] ?? schema.items ?? schema.anyOf?.[0]);
}

const bodyOf = (message) => Object.values(message?.content ?? {})[0]?.schema;

function operation({ method, route, description, security, parameters = [], requestBody, responses }) {
  const body = bodyOf(requestBody);
  const asked = parameters.map((each) => fieldRow(each.name, each.schema, each.required, `in the ${each.in}`));
  const answers = Object.entries(responses).map(([status, response]) => [
    status,
    bodyOf(response) ? typeOf(bodyOf(response)) : "",
    prose(response.description),
  ]);
  return h("details",
    h("summary", badge(TONES[method] ?? "warn", method.toUpperCase()), h("code", route), security && badge("plain", "Admin key"), h("small", prose(description))),
    h("div.stack",
      description && h("p", prose(description)),
      asked.length > 0 && table(["Parameter", "Type", "Notes"], asked),
      body && [h("h3", "Body"), !body.properties && h("p", typeOf(body)), modelIn(body) && fields(modelIn(body))],
      table(["Status", "Answer", "Meaning"], answers),
    ),
  );
}

const model = ([name, schema]) =>
  h("details", { id: name },
    h("summary", h("code", name)),
    h("div.stack", schema.description && h("p", prose(schema.description)), fields(schema)),
  );

function openNamedModel() {
  const named = document.getElementById(location.hash.slice(1));
  named?.setAttribute("open", "");
  named?.scrollIntoView();
}

const { paths, components } = await (await fetch("openapi.json")).json();
const operations = Object.entries(paths).flatMap(([route, methods]) =>
  Object.entries(methods).map(([method, details]) => ({ method, route, ...details })),
);
const groups = Map.groupBy(operations, ({ tags }) => tags?.[0] ?? "other");
document.getElementById("reference").append(
  ...[...groups].map(([title, members]) => card({ title }, members.map(operation))),
  card({ title: "Models" }, Object.entries(components.schemas).sort().map(model)),
);
addEventListener("hashchange", openNamedModel);
openNamedModel();
