// One job, with its progress or its result.

import { go, graphAddress } from "../core/address.js";
import { call, findGraph } from "../core/api.js";
import { h } from "../core/dom.js";
import { time } from "../core/format.js";
import { inputsOf, optionsOf, outcomeOf, titleOf } from "../core/jobs.js";
import { card, heading, note, problem } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { metricTerms, metricsTable, relationsTable } from "../parts/metrics.js";
import { progress } from "../parts/progress.js";
import { transferResult } from "./additions.js";
import { alignResult } from "./pairs.js";
import { SURVEYS, surveyResult } from "./review.js";

export async function jobView(page, id) {
  const job = await call({ path: `jobs/${id}` }, page.signal);
  const about = [time(job.created), inputsOf(job), optionsOf(job)].filter(Boolean).join(" · ");
  const title = (...actions) => heading(titleOf(job), about, actions);
  if (job.status !== "succeeded") return [title(), progress("Progress", job, page.signal, () => go())];
  const made = job.result.output;
  const [output, ...inputs] = await Promise.all([
    made && graphOf(made, job.ended),
    ...job.graphs.slice(0, 2).map((id) => graphOf(id, job.created)),
  ]);
  const [graph, name] = made ? [output, made] : [inputs[0], job.graphs[0]];
  const text = job.kind === "transfer" ? "Open the completed graph" : "Open the graph";
  return [
    title(graph && h("a.button", { href: graphAddress(graph.id, graph.snapshot ? "predict" : "data") }, text)),
    name && !graph && note(`This job's graph ${name} is gone: it has been deleted.`),
    await result(page, job, inputs, output).catch(problem),
  ];
}

/** The graph that had this id at that moment, or null. One that was created later only shares its name. */
async function graphOf(id, moment) {
  const graph = await findGraph(id);
  return graph && new Date(graph.created) <= new Date(moment) ? graph : null;
}

async function result(page, job, inputs, output) {
  if (job.kind === "transfer") return transferResult(page, job, output);
  if (job.kind === "align") return alignResult(page, job, inputs, output);
  if (job.kind in SURVEYS) return surveyResult(page, job, inputs[0]);
  const relations = Object.entries(job.result.per_relation ?? {}).map(([relation, metrics]) => ({ relation, metrics }));
  const content = relations.length
    ? [metricsTable("Overall", [["All relations", job.result]]), relationsTable(relations), metricTerms()]
    : h("details", {}, h("summary", {}, "Every field"), h("pre", {}, JSON.stringify(job.result, null, 2)));
  return card("Result", h("p", {}, outcomeOf(job)), content, curl({ path: `jobs/${job.id}` }));
}
