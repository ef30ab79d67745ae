// The API reference, drawn from the server's OpenAPI description.

import { call } from "./core/api.js";
import { h, show } from "./core/dom.js";
import { capitalised } from "./core/format.js";
import { badge, card, heading, problem } from "./parts/blocks.js";
import { curl } from "./parts/curl.js";

const TONES = { get: "good", post: "busy", put: "warn", patch: "warn", delete: "bad" };
const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<", maxItems: "at most" };

let schemas = {};

const resolved = (schema) => (schema.$ref ? { ...schemas[schema.$ref.split("/").pop()], ...schema } : schema);

const variants = (schema) => (schema.anyOf ?? [schema]).map(resolved).filter(({ type }) => type !== "null");

/** Text in which backticks mark code. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

function typeOf(schema) {
  const describe = (each) => {
    if (each.enum) return each.enum.join(" | ");
    if (each.prefixItems) return `[${each.prefixItems.map(typeOf).join(", ")}]`;
    const bounds = Object.keys(BOUNDS)
      .filter((name) => name in each)
      .map((name) => `${BOUNDS[name]} ${each[name]}`);
    const type = each.items
      ? `list of ${typeOf(each.items)}`
      : each.format === "binary"
        ? "file"
        : (each.const ?? each.type ?? "any");
    return [type, ...bounds].join(", ");
  };
  return variants(schema).map(describe).join(" | ");
}

/** The fields of an object, or of the objects in a list or mapping. */
function fieldsOf(schema) {
  return variants(schema).flatMap(({ properties, required = [], items, additionalProperties }) => {
    if (!properties) return items || additionalProperties?.$ref ? fieldsOf(items ?? additionalProperties) : [];
    return Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
  });
}

function fieldList(fields, isRequest) {
  function item({ name, schema, required, in: place, description = schema.description }) {
    const preset = schema.default != null && `default ${JSON.stringify(schema.default)}`;
    const traits = [typeOf(schema), place && `in ${place}`, isRequest && (required ? "required" : preset)].filter(
      Boolean,
    );
    const inner = fieldsOf(schema);
    // Drawn only when opened, so a schema may contain itself.
    const ontoggle = ({ target }) => target.children[1] || target.append(fieldList(inner, isRequest));
    const nested = inner.length > 0 && h("details", { ontoggle }, h("summary", {}, "Fields"));
    return [
      h("dt", {}, h("code", {}, name)),
      h("dd", {}, h("span.muted", {}, traits.join(" · ")), h("p", {}, prose(description)), nested),
    ];
  }
  return h("dl.schema", {}, fields.map(item));
}

function section(title, fields, isRequest) {
  return h("div", {}, h("h3", {}, title), fields.length > 0 && fieldList(fields, isRequest));
}

/** A call with placeholders for what is required. */
function example(method, path, { parameters = [], requestBody }) {
  const placeholders = (fields) => {
    const value = ({ name, schema }) => (schema.type === "array" ? [] : name.toUpperCase());
    return Object.fromEntries(fields.filter(({ required }) => required).map((each) => [each.name, value(each)]));
  };
  const json = requestBody?.content["application/json"];
  return curl({
    method: method.toUpperCase(),
    path: path.slice(1).replace(/{(\w+)}/g, (_, name) => name.toUpperCase()),
    query: placeholders(parameters.filter((each) => each.in === "query")),
    json: json && placeholders(fieldsOf(json.schema)),
    file: requestBody && !json && { name: "FILE" },
  });
}

function operation({ method, path, ...route }) {
  const { operationId, description, summary, parameters = [], requestBody, responses } = route;
  const bodies = Object.entries(requestBody?.content ?? {}).map(([kind, { schema }]) =>
    section(`Body as ${kind}`, fieldsOf(schema), true),
  );
  const successes = Object.entries(responses).filter(([status]) => status.startsWith("2"));
  const reply = successes[0][1].content?.["application/json"]?.schema ?? {};
  const about = h("span.muted", {}, prose(description ?? capitalised(summary.toLowerCase())));
  return h(
    "details.route",
    { id: operationId },
    h("summary", {}, badge(method.toUpperCase(), TONES[method]), h("code", {}, path), about),
    h(
      "div.stack",
      {},
      parameters.length > 0 && section("Parameters", parameters, true),
      bodies,
      section(`Reply ${successes.map(([status]) => status).join(" or ")}`, fieldsOf(reply), false),
      h("div", {}, example(method, path, route)),
    ),
  );
}

function reference({ info, paths, components }) {
  schemas = components.schemas;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => ({ method, path, ...route })),
  );
  const intro = 'With keys set, send `Authorization: Bearer KEY`. Every error is `{"error": {"code", "message"}}`.';
  return [
    heading(`API ${info.version}`, prose(intro), h("a.button", { href: "openapi.json" }, "openapi.json")),
    [...Map.groupBy(routes, ({ tags }) => tags[0])].map(([tag, group]) =>
      card(capitalised(tag), h("div", {}, group.map(operation))),
    ),
  ];
}

show(document.querySelector("main"), await call({ path: "openapi.json" }).then(reference).catch(problem));
