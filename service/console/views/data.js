// What was read from a graph's file, and what can be done about it.

import { address, go, graphAddress } from "../core/address.js";
import { call, listing, mayWrite, onlyIf } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { counted } from "../core/format.js";
import { card, note, pager, problem, table } from "../parts/blocks.js";
import { action, ask, downloads } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { brief, distinctly, lookUp } from "../parts/names.js";
import {
  GRAPH_FILE,
  LABEL_FILE,
  fileForm,
  lastUpload,
  symmetricField,
  upload,
  uploadRequest,
} from "../parts/reading.js";
import { graphReport, labelReport } from "../parts/report.js";
import { search } from "../parts/search.js";

const FORMATS = { TSV: "tsv", CSV: "csv", Parquet: "parquet", "N-Triples": "nt" };

export async function dataTab(page, graph) {
  const listed = h("div.triples");
  const list = async () => show(listed, await triples(page, graph).catch(problem));
  await list();
  const last = lastUpload(graph);
  const read = last ? uploadRequest(graph.id, last.file, last.query) : { path: `kg/${graph.id}` };
  const report = card("What was read", graphReport(graph.report), mayWrite() && rereading(page, graph), curl(read));
  const main = h("div.stack", {}, page.params.about ? [listed, report] : [report, listed]);
  if (!mayWrite()) return main;
  return h("div.columns.aside-last", {}, main, h("div.stack", {}, labels(graph, list), removal(page, graph)));
}

async function triples({ params, signal }, { id }) {
  const filter = { entity: params.about, relation: params.relation };
  const request = { path: `kg/${id}/triples`, query: { ...filter, limit: 25, offset: params.offset } };
  const { triples, total } = await listing(request, signal);
  const names = {
    entities: [params.about ?? [], triples.flatMap(([head, , tail]) => [head, tail])].flat(),
    relations: triples.map(([, relation]) => relation),
  };
  const known = await lookUp(id, names, signal);
  const cell = (kind, found) => (name) => {
    const each = found.find((each) => each[kind] === name) ?? { [kind]: name };
    return [distinctly(each), brief(each)];
  };
  const [entity, relation] = [cell("entity", known.entities), cell("relation", known.relations)];
  const rows = triples.map((names) => [entity(names[0]), relation(names[1]), entity(names[2])]);
  const files = Object.entries(FORMATS).map(([text, format]) => [text, [request.path, format, filter]]);
  const all = params.about && h("a.button.quiet", { href: graphAddress(id, "data") }, "Show all triples");
  return card(
    null,
    h("div.heading", {}, h("h2", {}, "Triples", params.about && [" of ", entity(params.about)[0]]), all),
    search({ id }, "entity", "Find an entity's triples", (about) => go(graphAddress(id, "data", { about }))),
    table(["Head", "Relation", "Tail"], rows),
    h("div.heading", {}, downloads(Object.fromEntries(files)), pager(request.query, total)),
    curl(request),
  );
}

function rereading({ signal }, graph) {
  const last = lastUpload(graph);
  const symmetric = symmetricField(graph.symmetric);

  async function send(file, query) {
    const text = `Its ${counted(graph.triples, "triple")} would give way to those of ${file.name}.`;
    if (file !== last?.file && !(await ask(`Replace ${graph.id}?`, text, { Replace: "danger" }))) return false;
    await upload(graph.id, file, { ...query, symmetric: symmetric.get() }, graph);
  }

  const { element, reopen } = fileForm({
    kind: GRAPH_FILE,
    prompt: "Choose the graph's file",
    hint: "Its triples replace the present ones",
    submit: "Replace the triples",
    extra: h("div.fields", {}, symmetric.element),
    send,
    done: () => signal.aborted || go(graphAddress(graph.id, "data")),
  });
  const ontoggle = () => last && reopen(last);
  return h("details", { ontoggle }, h("summary", {}, "Fix the columns, or use another file"), element);
}

function labels(graph, changed) {
  const request = { method: "PUT", path: `kg/${graph.id}/labels` };
  const outlet = h("div.outlet", { role: "status" });
  let [labelled, confirmed] = [graph.labelled, null];

  async function send(file, query) {
    show(outlet);
    const text = "A table of entities takes the place of the entities' labels, and one of relations that of theirs.";
    if (labelled && file !== confirmed && !(await ask("Replace the labels?", text, { Replace: "danger" })))
      return false;
    confirmed = file;
    const report = await call({ ...request, query: { ...query, filename: file.name }, headers: onlyIf(graph), file });
    labelled = true;
    show(outlet, note(labelReport(report)));
  }

  const { element } = fileForm({
    kind: LABEL_FILE,
    prompt: "Choose a table of labels",
    hint: "Names, with labels, descriptions or types",
    submit: "Read the labels",
    send,
    done: changed,
  });
  return card(
    "Labels",
    h("p.muted", {}, "Labels stand in for names in every answer, and types colour the map."),
    element,
    outlet,
    labelled && downloads({ "Present labels": [request.path, "csv"] }),
    curl({ ...request, file: { name: "labels.csv" } }),
  );
}

function removal({ signal }, graph) {
  const request = { method: "DELETE", path: `kg/${graph.id}` };
  const text = "Its triples, labels and embeddings go for good.";
  const outlet = h("div.outlet");

  async function remove() {
    if (!(await ask(`Delete ${graph.id}?`, text, { Delete: "danger" }))) return;
    await call({ ...request, headers: onlyIf(graph) });
    if (!signal.aborted) go(address("/"));
  }

  const button = action("button.danger", "Delete this graph", outlet, remove);
  return card("Delete", h("p.muted", {}, text), h("div.row", {}, button), outlet, curl(request));
}
