// A working call for each route of the API, on the sample graphs.

import { call } from "./api.js";
import { sampleGraph, sampleScratch, sampleTransfer } from "./sample.js";

const [GRAPH, SCRATCH, MODEL] = ["sample-bikes", "sample-scratch", "sample-model"];
const FACT = ["touring saddle", "origin", "Italy"];
const [entity, relation] = FACT;

const saved = (path, output, query) => ({ path, query, output });
const triplesFile = saved(`kg/${GRAPH}/triples`, "sample.tsv", { format: "tsv" });
const labelsFile = saved(`kg/${GRAPH}/labels`, "sample-labels.tsv");
const weightsFile = saved("models/general/weights", "sample.safetensors");
const from = (source) => ({ before: [source], file: { name: source.output } });

/** Where a call needs more than its path: its `query`, `json` or `file`, another `id`, and the calls `before` it. */
const EXAMPLES = {
  "GET /kg/{id}/predict": { query: { head: entity, relation } },
  "POST /kg/{id}/predict": { json: { queries: [{ head: entity, relation }], k: 3 } },
  "POST /kg/{id}/score": { json: { triples: [FACT] } },
  "GET /kg/{id}/similar": { query: { entity } },
  "POST /kg/{id}/similar": { json: { text: "saddle" } },
  "GET /kg/{id}/embeddings": { query: { entity } },
  "POST /kg/{id}/embeddings": { json: { entities: [entity] } },
  "POST /kg/{id}/ask": { json: { question: "Who is the touring saddle made by?" } },
  "POST /kg/{id}/teach": {
    id: SCRATCH,
    json: { examples: [{ question: "Which country has Turin?", answers: ["Italy"] }] },
  },
  "DELETE /kg/{id}/teach": { id: SCRATCH },
  "POST /kg/{id}/subgraphs": { json: { items: [{ question_text: entity, answer_text: "Italy" }], vectors: false } },
  "POST /kg/{id}/query": { json: { paths: [{ start: entity, relations: ["made_by", "located_in"] }] } },
  "POST /embed": { json: { model: "general", graphs: [[FACT]] } },
  "GET /kg/{id}/questions": { query: { entity } },
  "GET /kg/{id}/entities": { query: { q: "saddle" } },
  "POST /kg/{id}/lookup": { json: { entities: [entity], triples: [FACT] } },
  "PUT /kg/{id}": { id: SCRATCH, ...from(triplesFile) },
  "POST /kg": from(triplesFile),
  "POST /preview": from(triplesFile),
  "PATCH /kg/{id}": { id: SCRATCH, json: { add: [FACT] } },
  "DELETE /kg/{id}": { id: SCRATCH },
  "PUT /kg/{id}/labels": { id: SCRATCH, ...from(labelsFile) },
  "POST /align": { json: { graphs: ["sample-young", "sample-catalogue"] } },
  "POST /transfer": { json: { target: "sample-young", sources: ["sample-catalogue"] } },
  "GET /jobs/{id}/vectors": { output: "sample.npz" },
  "POST /models": { json: { id: "sample-trained", sources: [GRAPH], steps: 2 } },
  "GET /models/{id}/weights": { output: weightsFile.output },
  "PUT /models/{id}/weights": { id: MODEL, ...from(weightsFile) },
  "DELETE /models/{id}": {
    id: MODEL,
    before: [weightsFile, { method: "PUT", path: `models/${MODEL}/weights`, file: { name: weightsFile.output } }],
  },
};

/** The calls to make, in order. `made` is what `prepare` returned. */
export function example(method, route, { job = "JOB", snapshot = "SNAPSHOT" }) {
  const usual = { kg: GRAPH, models: "general", jobs: job }[route.split("/")[1]];
  const { id = usual, before = [], ...parts } = EXAMPLES[`${method} ${route}`] ?? {};
  return [...before, { method, path: route.slice(1).replace("{id}", id).replace("{snapshot}", snapshot), ...parts }];
}

/** Adds what the examples speak of, and returns the ids that the server chose. */
export async function prepare() {
  async function finished(path, json) {
    const job = await call({ method: "POST", path, query: { wait: 600 }, json });
    if (job.status !== "succeeded") throw new Error(job.error?.message ?? "The job has not ended. See Jobs.");
    return job;
  }

  const [{ graph }, transfer] = await Promise.all([sampleGraph(), sampleTransfer(), sampleScratch(SCRATCH)]);
  const snapshot = graph.snapshot ?? (await finished(`kg/${GRAPH}/embed`)).result.snapshot;
  return { snapshot, job: (await finished("transfer", { ...transfer, vectors: true })).id };
}
