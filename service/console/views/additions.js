// Reviewing what a transfer added, and what each source gave.

import { ApiError, findGraph } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, percent } from "../core/format.js";
import { badge, bar, card, note, stats, table, tabs } from "../parts/blocks.js";
import { downloads } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { foundLinks } from "../parts/found.js";
import { linkList } from "../parts/links.js";

const STATUSES = {
  used: ["Used", "good"],
  no_signal: ["No signal", "warn"],
  shares_nothing: ["Shares nothing", "warn"],
};
const MATURITY = { given: "as given", estimated: "as estimated", default: "by default" };

/** `output` is the completed graph, or null if it is gone. */
export async function transferResult(page, job, output) {
  const choices = [
    [undefined, "All"],
    ...job.result.sources.map(({ id }) => [id, id]),
    [job.graphs[0], "Its own rules"],
  ];
  const additions = await foundLinks(page, job, {
    title: "Additions",
    tabs: tabs("Additions by source", "source", choices),
    filter: { source: page.params.source },
    list: (links) => linkList(links, { head: output?.id, tail: output?.id }),
  });
  return [outcome(job, output), additions];
}

/** What became of the pairs that a transfer or an alignment was given. */
export function givenPairs({ alignments, conflicts }) {
  const row = ({ id, matched, rejected = 0, unmatched }) => [id, ...[matched, rejected, unmatched].map(count)];
  const merges = conflicts.examples.slice(0, 3).map((names) => names.join(" = "));
  return [
    alignments.length > 0 && table(["Alignment", "#Pairs matched", "#Rejected", "#Unmatched"], alignments.map(row)),
    conflicts.total > 0 &&
      note(
        `The given pairs would have merged ${counted(conflicts.total, "group")} of one graph's entities, which stay apart: ${merges.join("; ")}`,
      ),
  ];
}

function outputFiles({ id, version, etag }, { snapshot }) {
  if (version > 1) return note(`The graph ${id} has been changed since. The additions below are as they were made.`);

  async function check() {
    if ((await findGraph(id))?.etag !== etag) throw new ApiError(412, "");
  }

  const files = {
    "Completed graph": [`kg/${id}/triples`, "tsv"],
    "Its vectors": [`kg/${id}/embeddings`, "npz", { snapshot }],
  };
  return downloads(files, check);
}

function outcome({ id, result }, output) {
  const { added, new_entities, candidates, sources, estimate } = result;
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
    givenPairs(result),
    output && outputFiles(output, result.embedding),
    curl({ path: `jobs/${id}` }),
  );
}
