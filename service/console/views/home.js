// The graphs, and adding one.

import { ID, go, graphAddress } from "../core/address.js";
import { call, findGraph, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { sampleGraph } from "../core/sample.js";
import { badge, card, heading, pager, table } from "../parts/blocks.js";
import { action, ask, field, form } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { dropZone, readingFields, readingQuery, upload, uploadRequest } from "../parts/reading.js";

export async function homeView({ params, signal }) {
  const request = { path: "kg", query: { limit: 50, offset: params.offset } };
  const { graphs, total } = await call(request, signal);
  const outlet = h("div.outlet");

  async function trySample() {
    const { graph, question } = await sampleGraph();
    const job = graph.snapshot ? null : await startJob({ method: "POST", path: `kg/${graph.id}/embed` });
    if (!signal.aborted) go(graphAddress(graph.id, "predict", { ...question, job: job?.id }));
  }

  const sample = action(total ? "button" : "button.primary", "Try a sample", outlet, trySample);
  const titles = ["Graph", "#Entities", "#Relations", "#Triples", "State", "Changed"];
  return [
    heading("Graphs", "Upload a graph, and get its vectors and its missing links, each with the evidence.", sample),
    outlet,
    card(null, uploadForm(signal), curl(uploadRequest("mine", { name: "graph.tsv" }))),
    total > 0 && card("Your graphs", table(titles, graphs.map(row)), pager(request.query, total), curl(request)),
  ];
}

function row({ id, entities, relations, triples, snapshot, stale, updated }) {
  const state = !snapshot ? badge("Not embedded") : stale ? badge("Changed since", "warn") : badge("Ready", "good");
  const link = h("a.strong", { href: graphAddress(id, snapshot ? "predict" : "data") }, id);
  return [link, count(entities), count(relations), count(triples), state, h("time.muted", {}, time(updated))];
}

function idFor(filename) {
  const stem = filename
    .replace(/(\.\w+)?(\.gz)?$/i, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  return (
    stem
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+|-+$/g, "")
      .slice(0, 64) || "graph"
  );
}

async function freeId(taken) {
  for (let number = 2; ; number++) {
    const id = `${taken.slice(0, 58)}-${number}`;
    if (!(await findGraph(id))) return id;
  }
}

function uploadForm(signal) {
  let file = null;
  const outlet = h("div.outlet");
  const hint = "Letters, digits, _, - and .";
  const name = h("input", {
    name: "id",
    pattern: ID,
    title: hint,
    placeholder: "From the file's name",
    autocomplete: "off",
  });
  const options = h(
    "details",
    {},
    h("summary", {}, "Name and columns"),
    h("div.fields", {}, field("Name", name), readingFields()),
  );
  const again = h("div.row", { hidden: true }, h("button.primary", {}, "Read the file"));

  async function submit(data) {
    if (!file) return;
    const chosen = file;
    let id = data.get("id") || idFor(chosen.name);
    let existing = await findGraph(id);
    if (existing) {
      const other = await freeId(id);
      const text = `It has ${count(existing.triples)} triples. Replace them with this file's, or keep both and name the new graph ${other}.`;
      const answer = await ask(`The graph ${id} exists`, text, { Replace: "danger", "Keep both": "primary" });
      if (!answer) return;
      if (answer === "Keep both") [id, existing] = [other, null];
    }
    await upload(id, chosen, readingQuery(data), existing).catch((error) => {
      options.open ||= error.status === 422;
      throw error;
    });
    if (!signal.aborted) go(graphAddress(id, "data"));
  }

  function choose(chosen) {
    file = chosen;
    again.hidden = false;
    options.open ||= !name.validity.valid;
    element.requestSubmit();
  }

  const zone = dropZone(
    "Drop a file here, or choose one",
    "CSV, TSV, Excel, JSON, Parquet or RDF, with a head, relation and tail in each row",
    choose,
  );
  const element = form(outlet, submit, zone, outlet, options, again);
  return element;
}
