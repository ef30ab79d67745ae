// How well an embedding finds facts that were hidden from it.

import { changed, go } from "../core/address.js";
import { call, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, count, counted, percent, time } from "../core/format.js";
import { card, facts, note, problem, stats } from "../parts/blocks.js";
import { action } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { evaluationTable, metricsTable } from "../parts/metrics.js";
import { isOpen, progress } from "../parts/progress.js";

export async function qualityTab(page, { id }) {
  const request = { path: `kg/${id}/snapshots` };
  const { snapshots } = await call(request, page.signal);
  const [{ quality, dim, started_from, reason, trained, created }] = snapshots;
  const model = trained ? `${started_from}, trained further on this graph` : started_from;
  const embedding = card(
    "Embedding",
    h("p.muted", {}, capitalised(reason)),
    facts({ Model: model, Dimensions: count(dim), Made: time(created) }),
  );
  const measured = [
    card("Hold-out quality", holdOut(quality), curl(request)),
    quality.best && (await byRelation(page, id).catch(problem)),
  ];
  return h("div.columns.aside-last", {}, h("div.stack", {}, measured), embedding);
}

function holdOut({ hidden_facts, best, vectors, note: caveat }) {
  const method = `${counted(hidden_facts, "fact")} were hidden from training, then asked for from both ends and ranked among all entities.`;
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

async function byRelation({ params, signal }, id) {
  const request = { method: "POST", path: `kg/${id}/evaluate` };
  const job = params.evaluation && (await call({ path: `jobs/${encodeURIComponent(params.evaluation)}` }, signal));
  if (job?.status === "succeeded") return card("By relation", evaluationTable(job.result), curl(request));
  const outlet = h("div.outlet");

  async function evaluate() {
    const { id } = await startJob(request);
    if (!signal.aborted) go(changed({ evaluation: id }), { replace: true });
  }

  const title = h(
    "div.heading",
    {},
    h("h2", {}, "By relation"),
    action("button", "Show each relation", outlet, evaluate),
  );
  return [
    job && progress("Evaluating", job, signal, () => go()),
    !(job && isOpen(job)) && card(null, title, outlet, curl(request)),
  ];
}
