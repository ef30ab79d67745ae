// Reviewing the links that a job found, and for a transfer, what each source gave.

import { changed } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, percent } from "../core/format.js";
import { badge, bar, card, note, pager, stats, table } from "../parts/blocks.js";
import { downloads } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { linkList } from "../parts/links.js";

const STATUSES = {
  used: ["Used", "good"],
  no_signal: ["No signal", "warn"],
  shares_nothing: ["Shares nothing", "warn"],
};
const MATURITY = { given: "as given", estimated: "as estimated", default: "by default" };

export async function linksResult({ params, signal }, job, title, ...filters) {
  const { source, offset } = params;
  const request = { path: `jobs/${job.id}/links`, query: { source, limit: 20, offset } };
  const { links, total } = await call(request, signal);
  const files = downloads({ CSV: [request.path, "csv", { source }], Excel: [request.path, "xlsx", { source }] });
  return card(
    null,
    h("div.heading", {}, h("h2", {}, title), filters),
    total ? linkList(job.result.output ?? job.graphs[0], links) : h("p.muted", {}, "There are none."),
    h("div.heading", {}, files, pager(request.query, total)),
    curl(request),
  );
}

export async function transferResult(page, job) {
  const { sources } = job.result;
  const choices = [[undefined, "All"], ...sources.map(({ id }) => [id, id]), [job.graphs[0], "Its own rules"]];
  const filter = ([source, text], position) => {
    const current = source === page.params.source && "true";
    return h("a", { id: `source-${position}`, href: changed({ source, offset: null }), "aria-current": current }, text);
  };
  const filters = h("nav.tabs", { "aria-label": "Additions by source" }, choices.map(filter));
  return [outcome(job), await linksResult(page, job, "Additions", filters)];
}

function outcome({ id, result }) {
  const { output, added, new_entities, candidates, sources, alignments, conflicts, estimate } = result;
  const sourceRow = ({ id, status, note, weight, aligned, added }) => [
    h("div", {}, h("strong", {}, id), note && h("p.muted", {}, note)),
    badge(...STATUSES[status]),
    bar(weight),
    count(aligned),
    count(added),
  ];
  const basis =
    `Of ${counted(candidates, "candidate")}, those with a probability of at least ${percent(estimate.min_probability)} were added. ` +
    `Expected values assume that the target had ${percent(estimate.maturity)} of its facts, ${MATURITY[estimate.maturity_from]}.`;
  const merges = conflicts.examples
    .slice(0, 3)
    .map((names) => names.join(" = "))
    .join("; ");
  const files = downloads({
    "Completed graph": [`kg/${output}/triples`, "tsv"],
    "Its vectors": [`kg/${output}/embeddings`, "npz"],
  });
  return card(
    null,
    stats({
      "Facts added": count(added),
      "New entities": count(new_entities),
      "Expected precision": estimate.precision === null ? "–" : percent(estimate.precision),
      "Expected F1": `${estimate.f1_before.toFixed(2)} → ${estimate.f1.toFixed(2)}`,
    }),
    h("p.muted", {}, basis),
    table(["Source", "Status", "Weight", "#Aligned entities", "#Facts added"], sources.map(sourceRow)),
    alignments.length > 0 &&
      table(
        ["Alignment", "#Pairs matched", "#Unmatched"],
        alignments.map((each) => [each.id, count(each.matched), count(each.unmatched)]),
      ),
    conflicts.total > 0 &&
      note(
        `The alignments would have merged ${counted(conflicts.total, "group")} of the target's entities, which stay apart: ${merges}`,
      ),
    files,
    curl({ path: `jobs/${id}` }),
  );
}
