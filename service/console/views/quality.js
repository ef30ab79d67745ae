// How well an embedding finds facts that were hidden from it.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, count, counted, percent, time } from "../core/format.js";
import { card, facts, note, problem, stats } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { metricTerms, metricsTable, relationsTable } from "../parts/metrics.js";

export async function qualityTab(page, { id }) {
  const request = { path: `kg/${id}/snapshots` };
  const { snapshots } = await call(request, page.signal);
  const [{ snapshot, version, quality, dim, started_from, reason, trained, created }] = snapshots;
  const model = trained ? `${started_from}, trained further on this graph` : started_from;
  const embedding = card(
    "Embedding",
    h("p.muted", {}, capitalised(reason)),
    facts({
      Model: model,
      Dimensions: count(dim),
      "Predicts from": quality.reads_text ? "Links, texts and values" : "Links",
      Made: time(created),
    }),
  );
  const older =
    quality.best &&
    (quality.version ?? version) < version &&
    note(
      `These figures were measured on version ${quality.version}. Version ${version} differs too little to be measured again.`,
    );
  const measured = [
    card("Hold-out quality", older, holdOut(quality), curl(request)),
    quality.best && (await byRelation(page, id, snapshot).catch(problem)),
  ];
  const aside = h("div.stack", {}, embedding, quality.best && card("Terms", metricTerms()));
  return h("div.columns.aside-last", {}, h("div.stack", {}, measured), aside);
}

function holdOut({ hidden_facts, best, vectors, note: caveat }) {
  const method = `${counted(hidden_facts, "fact")} were hidden from training. Some or all were then asked for from both ends, and ranked among all entities.`;
  return [
    caveat && note(caveat),
    best && [
      h("p.muted", {}, method),
      stats({
        "Right at the first try": percent(best.hits_at_1),
        "Among the first ten": percent(best.hits_at_10),
        "Mean reciprocal rank": best.mrr.toFixed(3),
      }),
      metricsTable("Method", [["Evidence and vectors", best], ...(vectors ? [["Vectors alone", vectors]] : [])]),
    ],
  ];
}

async function byRelation({ signal }, id, snapshot) {
  const request = { path: `kg/${id}/quality`, query: { snapshot } };
  const { relations } = await call(request, signal);
  return card("By relation", relationsTable(relations), curl(request));
}
