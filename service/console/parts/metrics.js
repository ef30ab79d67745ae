// Tables of how well hidden facts were ranked.

import { changed, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { count, percent, shown } from "../core/format.js";
import { badge, bar, facts, table } from "./blocks.js";
import { distinctly } from "./names.js";

// With fewer questions, a share is uncertain by about 20 points either way.
const THIN = 25;
const TITLES = {
  mrr: "MRR",
  hits_at_1: "#Hits@1",
  hits_at_3: "#Hits@3",
  hits_at_10: "#Hits@10",
  questions: "#Questions",
};

function cells(metrics) {
  if (!metrics) return [badge("Not measured"), "–", "–", "–", "0"];
  const { questions, mrr, hits_at_1, hits_at_3, hits_at_10 } = metrics;
  if (questions < THIN) return [badge("Too few questions", "warn"), "–", "–", "–", count(questions)];
  return [bar(mrr, mrr.toFixed(3)), ...[hits_at_1, hits_at_3, hits_at_10].map(percent), count(questions)];
}

/** `rows` holds pairs of a title and its metrics. */
export function metricsTable(title, rows) {
  return table(
    [title, ...Object.values(TITLES)],
    rows.map(([name, metrics]) => [name, ...cells(metrics)]),
  );
}

/** `relations` are `{relation, label, metrics}`. The address says how they are sorted, as in `sort=-mrr`. */
export function relationsTable(relations) {
  const { sort = "-questions" } = here().params;
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const figure = ({ metrics }) => (key === "questions" || metrics?.questions >= THIN ? metrics?.[key] : undefined);
  const byName = (a, b) => shown(a.relation, a.label).localeCompare(shown(b.relation, b.label));
  // Rows that show no figure come last, whichever way the others go.
  const byFigure = (a, b) => (figure(a) === undefined) - (figure(b) === undefined) || sign * (figure(a) - figure(b));
  const sorted = relations.toSorted((a, b) =>
    key === "relation" ? sign * byName(a, b) : byFigure(a, b) || byName(a, b),
  );
  const titles = { relation: "Relation", ...TITLES };
  const element = table(
    Object.values(titles),
    sorted.map((each) => [distinctly(each), ...cells(each.metrics)]),
  );
  Object.keys(titles).forEach((name, i) => {
    const header = element.querySelectorAll("th")[i];
    const descends = name === key ? sign > 0 : name !== "relation";
    const href = changed({ sort: descends ? `-${name}` : name });
    header.ariaSort = name === key ? (sign > 0 ? "ascending" : "descending") : null;
    header.replaceChildren(h("a", { id: `sort-${name}`, href }, header.textContent));
  });
  return element;
}

export const metricTerms = () =>
  h(
    "div.terms",
    {},
    facts({
      Questions: "A hidden fact is asked for twice: once without its head, and once without its tail.",
      "Hits@1, @3 and @10": "How often the right answer came first, among the first three, or among the first ten.",
      "MRR (mean reciprocal rank)":
        "The mean of 1 / rank. It is 1 if the right answer is always first, and 0.5 if always second.",
      "Too few questions": `Fewer than ${THIN} say little, so no figure is shown. Not measured: none of its facts was hidden.`,
    }),
  );
