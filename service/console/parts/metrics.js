// Tables of how well hidden facts were ranked.

import { count, percent } from "../core/format.js";
import { bar, named, table } from "./blocks.js";

/** `rows` holds pairs of a title and its metrics. */
export function metricsTable(title, rows) {
  const cells = ([name, { questions, mrr, hits_at_1, hits_at_3, hits_at_10 }]) => [
    name,
    bar(mrr, mrr.toFixed(3)),
    ...[hits_at_1, hits_at_3, hits_at_10].map(percent),
    count(questions),
  ];
  return table([title, "MRR", "#Hits@1", "#Hits@3", "#Hits@10", "#Questions"], rows.map(cells));
}

/** The result of an `evaluate` job, with the most asked relations first. */
export function evaluationTable(result) {
  const relations = Object.entries(result.per_relation).sort(([, a], [, b]) => b.questions - a.questions);
  return metricsTable("Relation", [["All relations", result], ...relations.map(([name, each]) => [named(name), each])]);
}
