// Setting up a transfer.

import { ID, address, go } from "../core/address.js";
import { allGraphs, mayWrite, startJob } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { counted } from "../core/format.js";
import { sampleTransfer } from "../core/sample.js";
import { card, empty, heading, readOnly } from "../parts/blocks.js";
import { action, field, form, select } from "../parts/controls.js";
import { curl } from "../parts/curl.js";

const ROLES = [
  ["", "Not used"],
  ["target", "Target"],
  ["source", "Source"],
  ["alignment", "Alignment"],
];

const requestFor = (json) => ({ method: "POST", path: "transfer", json });

export async function transferView({ params, signal }) {
  if (!mayWrite()) return [heading("Transfer"), readOnly("a transfer")];
  const graphs = await allGraphs(signal);
  const outlet = h("div.outlet");

  async function start(json) {
    const job = await startJob(requestFor(json));
    if (!signal.aborted) go(address(`/jobs/${job.id}`));
  }

  const sample = action("button", "Try a sample", outlet, async () => start(await sampleTransfer()));
  const upload = h("a.button", { href: address("/") }, "Upload graphs");
  return [
    heading(
      "Transfer",
      "Complete a young graph from mature ones. The result is a new graph; the others stay as they are.",
      sample,
    ),
    outlet,
    graphs.length > 1
      ? setUp(graphs, params, start)
      : card(
          null,
          empty("A transfer needs two graphs", "One is the target, and the others are its sources.", upload),
          curl(requestFor({ target: "young", sources: ["mature"] })),
        ),
  ];
}

/** The request's body for the form's values, in which `role:ID` is a graph's part. */
function bodyOf(values) {
  const having = (role) =>
    Object.keys(values)
      .filter((name) => name.startsWith("role:") && values[name] === role)
      .map((name) => name.slice("role:".length));
  const number = (name) => (values[name] ? Number(values[name]) : undefined);
  const scoped = (graph) => {
    const [head_in, tail_in] = ["head", "tail"].map((end) => values[`${end}:${graph}`] || undefined);
    return head_in || tail_in ? { graph, head_in, tail_in } : graph;
  };
  const alignments = having("alignment").map(scoped);
  return {
    target: having("target")[0],
    sources: having("source"),
    alignments: alignments.length ? alignments : undefined,
    align_by_name: values.by_name ? values.by_name === "true" : undefined,
    maturity: number("maturity"),
    min_probability: number("min_probability"),
    output: values.output || undefined,
  };
}

function setUp(graphs, params, start) {
  const outlet = h("div.outlet");
  let command = h("div");
  const rows = graphs.map(({ id, triples }) => {
    const role = select({ name: `role:${id}`, "aria-label": `Part of ${id}` }, ROLES, params[`role:${id}`]);
    const scopes = h("div.fields");
    const name = h("span", {}, h("strong", {}, id), " ", h("span.muted", {}, counted(triples, "triple")));
    return { id, role, scopes, element: h("li", {}, name, role, scopes) };
  });
  const input = (name, attributes) => h("input", { name, value: params[name], autocomplete: "off", ...attributes });
  const share = (name, placeholder) => input(name, { type: "number", min: 0, max: 1, step: "any", placeholder });
  const byName = select(
    { name: "by_name" },
    [
      ["", "If the graphs bear it out"],
      ["true", "Yes"],
      ["false", "No"],
    ],
    params.by_name,
  );
  const values = () => Object.fromEntries(new FormData(element));

  /** Asks of each alignment which graphs its names belong to. */
  function askScopes(known) {
    const options = [
      ["", "Any graph"],
      ...rows.filter(({ role }) => ["target", "source"].includes(role.value)).map(({ id }) => [id, id]),
    ];
    for (const { id, role, scopes } of rows) {
      const scope = (end) =>
        field(`Its ${end}s are in`, select({ name: `${end}:${id}` }, options, known[`${end}:${id}`]));
      show(scopes, role.value === "alignment" && ["head", "tail"].map(scope));
    }
  }

  function submit() {
    const body = bodyOf(values());
    const targets = rows.filter(({ role }) => role.value === "target");
    if (targets.length !== 1 || !body.sources.length) throw new Error("Choose one target and at least one source.");
    return start(body);
  }

  const preview = () => command.replaceWith((command = curl(requestFor(bodyOf(values())))));
  const help =
    "The target is completed from the sources. An alignment is a graph of pairs of names that mean the same entity.";
  const element = form(
    outlet,
    submit,
    h(
      "div.columns.aside-last",
      {},
      card(
        "Graphs",
        h("p.muted", {}, help),
        h(
          "ul.roles",
          {},
          rows.map((row) => row.element),
        ),
        command,
      ),
      card(
        "Options",
        field(
          "Maturity",
          share("maturity", "Estimated"),
          "The share of its facts that the target has so far. Give it if you know it.",
        ),
        field("Least probability", share("min_probability", "The best expected F1")),
        field("Equal names are one entity", byName),
        field("Name of the result", input("output", { pattern: ID, placeholder: "Generated" })),
        outlet,
        h("button.primary", {}, "Run transfer"),
      ),
    ),
  );
  element.addEventListener("input", ({ target }) => {
    if (target.name.startsWith("role:")) askScopes(values());
    history.replaceState(null, "", address("/transfer", values()));
    preview();
  });
  askScopes(params);
  preview();
  return element;
}
