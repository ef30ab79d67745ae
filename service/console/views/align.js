// Setting up an alignment.

import { ID, address, go } from "../core/address.js";
import { allGraphs, mayWrite, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { card, empty, heading, readOnly } from "../parts/blocks.js";
import { field, form, select } from "../parts/controls.js";
import { curl } from "../parts/curl.js";

export const alignRequest = (json) => ({ method: "POST", path: "align", json });

const bodyOf = ({ first, second, known, min_probability, output }) => ({
  graphs: [first, second],
  alignments: known ? [known] : undefined,
  min_probability: min_probability ? Number(min_probability) : undefined,
  output: output || undefined,
});

export async function alignView(page) {
  const title = heading("Align", "Find which entities of two graphs are the same, and review the pairs.");
  if (!mayWrite()) return [title, readOnly("an alignment")];
  const graphs = await allGraphs(page.signal);
  if (graphs.length > 1) return [title, setUp(page, graphs)];
  const upload = h("a.button", { href: address("/") }, "Upload graphs");
  return [title, card(null, empty("An alignment needs two graphs", "Their names need not agree.", upload))];
}

function setUp({ params, signal }, graphs) {
  const outlet = h("div.outlet");
  let command = h("div");
  const choice = (name, unset, required) =>
    select({ name, required }, [["", unset], ...graphs.map(({ id }) => [id, id])], params[name]);
  const input = (name, attributes) => h("input", { name, value: params[name], autocomplete: "off", ...attributes });
  const values = () => Object.fromEntries(new FormData(element));
  const preview = () => command.replaceWith((command = curl(alignRequest(bodyOf(values())))));

  async function start() {
    const job = await startJob(alignRequest(bodyOf(values())));
    if (!signal.aborted) go(address(`/jobs/${job.id}`));
  }

  const fields = h(
    "div.fields",
    {},
    field("First graph", choice("first", "Choose", true)),
    field("Second graph", choice("second", "Choose", true)),
    field("Known pairs", choice("known", "None"), "A graph of pairs of names that mean the same entity."),
    field(
      "Least probability",
      input("min_probability", { type: "number", min: 0, max: 1, step: "any", placeholder: "0.5" }),
    ),
    field("Name of the result", input("output", { pattern: ID, placeholder: "Generated" })),
  );
  const button = h("div.row", {}, h("button.primary", {}, "Find pairs"));
  const element = form(outlet, start, card(null, fields, outlet, button, command));
  element.addEventListener("input", () => {
    history.replaceState(null, "", address("/align", values()));
    preview();
  });
  preview();
  return element;
}
