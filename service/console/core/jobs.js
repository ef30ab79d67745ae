// A job in a few words: what it is, what it read, what was asked for, and what came of it.

import { capitalised, counted, percent } from "./format.js";
import { reworded } from "./wording.js";

const TITLES = {
  transfer: ({ graphs }) => `Transfer into ${graphs[0]}`,
  align: ({ graphs }) => `Align ${graphs[0]} with ${graphs[1]}`,
  complete: ({ graphs }) => `Missing links of ${graphs[0]}`,
  anomalies: ({ graphs }) => `Suspect links of ${graphs[0]}`,
  train: ({ options }) => `Train ${options.id}`,
};

const OUTCOMES = {
  embed: ({ dim, quality }) => counted(dim, "dimension") + (quality.best ? `, MRR ${quality.best.mrr.toFixed(3)}` : ""),
  transfer: ({ added, output }) => `${counted(added, "fact")} added, as ${output}`,
  align: ({ pairs, output }) => counted(pairs, "pair") + (output ? `, as ${output}` : ""),
  complete: ({ total }) => counted(total, "link"),
  anomalies: ({ total }) => counted(total, "link"),
  evaluate: ({ mrr, questions }) => `MRR ${mrr.toFixed(3)} on ${counted(questions, "question")}`,
  train: ({ id, steps }) => `The model ${id}, after ${counted(steps, "step")}`,
  teach: ({ used }) => `Learnt from ${counted(used, "example")}`,
};

// Options that name graphs show as inputs or in the result.
const NAMES_GRAPHS = ["id", "target", "sources", "graphs", "alignments", "features", "test", "output"];
const USUAL = { seed: 0, method: "best", align: true, vectors: false, refit: false };
const WORDS = {
  k: "at most",
  dim: "dimensions",
  min_probability: "least probability",
  align_by_name: "equal names are one entity",
};

export const titleOf = (job) => TITLES[job.kind]?.(job) ?? `${capitalised(job.kind)} ${job.graphs[0] ?? ""}`;

export const inputsOf = ({ graphs, versions }) => graphs.map((id, i) => `${id} (version ${versions[i]})`).join(", ");

export function optionsOf({ kind, options }) {
  const usual = { ...USUAL, text: kind === "embed" };
  const said = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value].flat().join(", "));
  return Object.entries(options)
    .filter(([name, value]) => value !== null && value !== usual[name] && !NAMES_GRAPHS.includes(name))
    .map(([name, value]) => `${WORDS[name] ?? name.replaceAll("_", " ")}: ${said(value)}`)
    .join(" · ");
}

export function outcomeOf(job) {
  if (job.status === "running") return `${percent(job.progress)} done`;
  return job.error ? reworded(job.error) : job.result && OUTCOMES[job.kind]?.(job.result);
}
