// The API reference, drawn from the server's OpenAPI description.

import { address, go, here } from "./core/address.js";
import { call, identify, mayWrite } from "./core/api.js";
import { h, show } from "./core/dom.js";
import { example, prepare } from "./core/examples.js";
import { capitalised } from "./core/format.js";
import { badge, card, heading, problem } from "./parts/blocks.js";
import { action } from "./parts/controls.js";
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
  return [...new Set(variants(schema).map(describe))].join(" | ");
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
    const shapes = variants(schema).filter((each) => fieldsOf(each).length);
    // Drawn only when opened, so a schema may contain itself.
    const nested = shapes.map((shape) => {
      const ontoggle = ({ target }) => target.children[1] || target.append(fieldList(fieldsOf(shape), isRequest));
      return h("details", { ontoggle }, h("summary", {}, shapes.length > 1 ? `Fields of ${shape.title}` : "Fields"));
    });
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

/** A job's reply, with only the result that this route's kind of job has. A result's title is its kind. */
function withOwnResult(fields, path) {
  const kind = path === "/models" ? "train" : path.split("/").pop();
  return fields.map((field) => {
    const own = field.name === "result" && variants(field.schema).find(({ title }) => title === kind);
    return own ? { ...field, schema: own } : field;
  });
}

function operation({ method, path, operationId, description, summary, parameters = [], requestBody, responses }) {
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
      section(`Reply ${successes.map(([status]) => status).join(" or ")}`, withOwnResult(fieldsOf(reply), path), false),
      h("div", {}, curl(...example(method.toUpperCase(), path, here().params))),
    ),
  );
}

function examplesCard() {
  const outlet = h("div.outlet");
  const text = here().params.job
    ? "The sample graphs are there, and each example below can be copied and run."
    : "Each route has an example on the sample graphs. Add them first; that also fills in `JOB` and `SNAPSHOT`.";
  const add = action("button", "Add the samples", outlet, async () => go(address("/", await prepare())));
  return card(null, h("div.heading", {}, h("p", {}, prose(text)), mayWrite() && add), outlet);
}

function reference({ info, paths, components }) {
  schemas = components.schemas;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => ({ method, path, ...route })),
  );
  const intro = 'With keys set, send `Authorization: Bearer KEY`. Every error is `{"error": {"code", "message"}}`.';
  return [
    heading(`API ${info.version}`, prose(intro), h("a.button", { href: "openapi.json" }, "openapi.json")),
    examplesCard(),
    [...Map.groupBy(routes, ({ tags }) => tags[0])].map(([tag, group]) =>
      card(capitalised(tag), h("div", {}, group.map(operation))),
    ),
  ];
}

// The page needs no key, so one that is refused is no reason to fail.
const described = identify()
  .catch(() => null)
  .then(() => call({ path: "openapi.json" }));
const render = async () => show(document.querySelector("main"), await described.then(reference).catch(problem));
addEventListener("hashchange", render);
render();
