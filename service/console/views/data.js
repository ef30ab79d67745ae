// What was read from a graph's file, and what can be done about it.

import { address, go } from "../core/address.js";
import { call } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { card, facts, note, pager, stats, table } from "../parts/blocks.js";
import { action, ask, attempt, downloads, form } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { dropZone, lastUpload, readingFields, readingQuery, upload, uploadRequest } from "../parts/reading.js";

const FORMATS = { TSV: "tsv", CSV: "csv", Parquet: "parquet", "N-Triples": "nt" };

export async function dataTab(page, graph) {
  const request = { path: `kg/${graph.id}/triples`, query: { limit: 10, offset: page.params.offset } };
  const { triples, total } = await call(request, page.signal);
  const rows = triples.map((names) => names.map((name) => h("bdi.name", {}, name)));
  const files = Object.entries(FORMATS).map(([text, format]) => [text, [request.path, format]]);
  const footer = h("div.heading", {}, downloads(Object.fromEntries(files)), pager(request.query, total));
  const last = lastUpload(graph);
  const read = last ? uploadRequest(graph.id, last.file, last.query) : { path: `kg/${graph.id}` };
  return h(
    "div.columns.aside-last",
    {},
    h(
      "div.stack",
      {},
      card("What was read", report(graph.report), rereading(page, graph), curl(read)),
      card("Triples", table(["Head", "Relation", "Tail"], rows), footer, curl(request)),
    ),
    h("div.stack", {}, labels(graph), removal(page, graph)),
  );
}

function report(made) {
  if (made.transfer) {
    return h(
      "p",
      {},
      "This graph is the result of ",
      h("a", { href: address(`/jobs/${made.transfer}`) }, "a transfer"),
      ".",
    );
  }
  if (!made.columns) return stats({ "Added by the last change": count(made.added), Removed: count(made.removed) });
  const tally = (counts) =>
    Object.entries(counts)
      .map(([reason, rows]) => `${reason.replaceAll("_", " ")}: ${count(rows)}`)
      .join(", ");
  const column = (title) => (title === null ? "none" : /^\d+$/.test(title) ? `column ${title}` : title);
  const aside = Object.values(made.set_aside).reduce((sum, rows) => sum + rows, 0);
  return [
    stats({
      Rows: count(made.rows),
      Kept: count(made.kept),
      "Merged repeats": count(made.merged),
      "Set aside": count(aside),
    }),
    facts({
      Format: made.format,
      "Read as head": column(made.columns.head),
      "Read as relation": column(made.columns.relation),
      "Read as tail": column(made.columns.tail),
      "Why set aside": tally(made.set_aside),
      "Lines skipped": tally(made.skipped),
      "Added as mirrors": made.mirrored && count(made.mirrored),
      "Self-loops, kept": made.self_loops && count(made.self_loops),
    }),
  ];
}

function rereading({ signal }, graph) {
  const last = lastUpload(graph);
  const outlet = h("div.outlet");
  let file = last?.file;

  async function replace(data) {
    if (!file) throw new Error("Choose the file first.");
    await upload(graph.id, file, readingQuery(data), graph);
    if (!signal.aborted) go();
  }

  return h(
    "details",
    {},
    h("summary", {}, "Fix the columns, or use another file"),
    form(
      outlet,
      replace,
      dropZone("Choose the graph's file", "Its triples replace the present ones", (chosen) => (file = chosen), file),
      h("div.fields", {}, readingFields({ ...last?.query, symmetric: graph.symmetric })),
      outlet,
      h("div.row", {}, h("button.primary", {}, "Replace the triples")),
    ),
  );
}

function labels(graph) {
  const path = `kg/${graph.id}/labels`;
  const outlet = h("div.outlet", { role: "status" });
  let labelled = graph.labelled;

  async function put(file) {
    const text = "The graph has labels already. This table would take their place.";
    if (labelled && !(await ask("Replace the labels?", text, { Replace: "danger" }))) return;
    const { entities, relations, unknown } = await call({ method: "PUT", path, query: { filename: file.name }, file });
    labelled = true;
    const strays = unknown ? ` The graph lacks ${counted(unknown, "name")} of the table.` : "";
    show(
      outlet,
      note(`Labelled ${counted(entities, "entity", "entities")} and ${counted(relations, "relation")}.${strays}`),
    );
  }

  const zone = dropZone("Choose a table of labels", "Name, label and optional type", (file) =>
    attempt(zone, outlet, () => put(file)),
  );
  const text = labelled
    ? "This graph has labels. A new table replaces them."
    : "Labels stand in for names in every answer, and types colour the map.";
  return card(
    "Labels",
    h("p.muted", {}, text),
    zone,
    outlet,
    curl({ method: "PUT", path, file: { name: "labels.csv" } }),
  );
}

function removal({ signal }, { id, version }) {
  const request = { method: "DELETE", path: `kg/${id}` };
  const text = "Its triples, labels and embeddings go for good.";
  const outlet = h("div.outlet");

  async function remove() {
    if (!(await ask(`Delete ${id}?`, text, { Delete: "danger" }))) return;
    await call({ ...request, headers: { "If-Match": version } });
    if (!signal.aborted) go(address("/"));
  }

  const button = action("button.danger", "Delete this graph", outlet, remove);
  return card("Delete", h("p.muted", {}, text), h("div.row", {}, button), outlet, curl(request));
}
