// The graphs, and adding some.

import { ID, go, graphAddress } from "../core/address.js";
import { findGraph, listing, mayWrite, startJob } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { count, counted, time } from "../core/format.js";
import { sampleGraph } from "../core/sample.js";
import { badge, card, empty, heading, pager, table } from "../parts/blocks.js";
import { action, ask, field } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { GRAPH_FILE, fileForm, symmetricField, upload, uploadRequest } from "../parts/reading.js";

export async function homeView({ params, signal }) {
  const request = { path: "kg", query: { limit: 50, offset: params.offset } };
  const { graphs, total } = await listing(request, signal);
  const titles = ["Graph", "#Entities", "#Relations", "#Triples", "State", "Changed"];
  const list =
    total > 0 && card("Your graphs", table(titles, graphs.map(row)), pager(request.query, total), curl(request));
  if (!mayWrite()) return [heading("Graphs"), list || card(null, empty("No graphs yet", "This key may only read."))];
  const outlet = h("div.outlet");

  async function trySample() {
    const { graph, question } = await sampleGraph();
    const job = graph.snapshot ? null : await startJob({ method: "POST", path: `kg/${graph.id}/embed` });
    if (!signal.aborted) go(graphAddress(graph.id, "predict", { ...question, job: job?.id }));
  }

  const sample = action(total ? "button" : "button.primary", "Try a sample", outlet, trySample);
  return [
    heading("Graphs", "Upload a graph, ask it questions, and find its missing links, each with the evidence.", sample),
    outlet,
    card(null, uploadForm(signal), curl(uploadRequest("mine", { name: "graph.tsv" }))),
    list,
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
  const name = h("input", {
    pattern: ID,
    title: "Letters, digits, _, - and .",
    placeholder: "From the file's name",
    autocomplete: "off",
    oninvalid: () => (options.open = true),
  });
  const symmetric = symmetricField();
  const fields = h("div.fields", {}, field("Name", name), symmetric.element);
  const options = h("details", {}, h("summary", {}, "Name and two-way relations"), fields);
  const [added, tally] = [[], h("p.outlet.muted", { role: "status" })];
  let inheritor = null;

  async function send(file, query) {
    let id = name.value || idFor(file.name);
    let existing = await findGraph(id);
    if (existing) {
      const other = await freeId(id);
      const text = `It has ${counted(existing.triples, "triple")}. Replace them with this file's, or keep both and name the new graph ${other}.`;
      const answer = await ask(`The graph ${id} exists`, text, { Replace: "danger", "Keep both": "primary" });
      if (!answer) return false;
      if (answer === "Keep both") [id, existing] = [other, null];
    }
    // They go into the field, and only once, so that one which the new file lacks can be taken out.
    if (existing?.symmetric.length && file !== inheritor) {
      symmetric.set([...new Set([...existing.symmetric, ...symmetric.get()])]);
      [inheritor, options.open] = [file, true];
    }
    await upload(id, file, { ...query, symmetric: symmetric.get() }, existing);
    added.push(id);
    show(tally, `Added ${added.join(", ")}.`);
    name.value = "";
    symmetric.set([]);
  }

  return fileForm({
    kind: GRAPH_FILE,
    prompt: "Drop files here, or choose them",
    hint: "CSV, TSV, Excel, JSON, Parquet, RDF, GraphML and more. Each file becomes a graph.",
    submit: "Read the file",
    multiple: true,
    extra: [options, tally],
    send,
    done: () => signal.aborted || go(added.length === 1 ? graphAddress(added[0], "data") : undefined),
  }).element;
}
