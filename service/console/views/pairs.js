// Reviewing the pairs of an alignment. Decisions are kept as a graph, which the next alignment takes as known.

import { address, go } from "../core/address.js";
import { call, findGraph, mayWrite, onlyIf, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, percent } from "../core/format.js";
import { badge, card, note, stats, tabs } from "../parts/blocks.js";
import { action, attempt } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { foundLinks } from "../parts/found.js";
import { linkList } from "../parts/links.js";
import { lookUp } from "../parts/names.js";
import { givenPairs } from "./additions.js";
import { alignRequest } from "./align.js";

const VERDICTS = { same_as: "Same", different_from: "Different" };
const DECISIONS = "decisions-";
// Given pairs and equal names have a probability of 1, and would bury those that need a look.
const UNCERTAIN = 0.999999;
const FILTERS = [
  [undefined, "Uncertain"],
  ["0.9", "Up to 90%"],
  ["1", "All"],
];

/** `graphs` holds the job's two graphs and its output, each null if it is gone. */
export async function alignResult(page, job, [first, second], output) {
  // Every round of one review adds to the same graph.
  const id = job.options.alignments.find(({ graph }) => graph.startsWith(DECISIONS))?.graph ?? DECISIONS + job.id;
  const decisions = { id, graph: await findGraph(id), saving: Promise.resolve() };
  const { found } = job.result;
  const pairs = await foundLinks(page, job, {
    title: "Pairs",
    hint: "Each with the chance that both names mean one entity. Decisions are saved as you make them.",
    tabs: found > 0 && tabs("Pairs by probability", "at_most", FILTERS),
    filter: { max_probability: found > 0 ? (page.params.at_most ?? UNCERTAIN) : undefined },
    formats: { SSSOM: "sssom" },
    list: (links) => deciding(page, decisions, links, { head: first?.id, tail: second?.id }),
  });
  return [summary(page, job, decisions, mayWrite() && first && second, output), pairs];
}

function summary({ signal }, { id, created, options, result }, decisions, mayGoOn, output) {
  const [head_in, tail_in] = options.graphs;
  const outlet = h("div.outlet");

  async function again() {
    await decisions.saving;
    if (!decisions.graph) throw new Error("Mark some pairs as same or different first.");
    const others = options.alignments.filter(({ graph }) => graph !== decisions.id);
    const alignments = [...others, { graph: decisions.id, head_in, tail_in }];
    const job = await startJob(alignRequest({ ...options, alignments, output: undefined }));
    if (!signal.aborted) go(address(`/jobs/${job.id}`));
  }

  async function transfer() {
    await decisions.saving;
    if (new Date(decisions.graph?.updated) > new Date(created)) {
      throw new Error("These pairs do not reflect your latest decisions. Align again first.");
    }
    // The decisions go along, so that a rejected pair is not found anew.
    const tables = [output.id, ...(decisions.graph ? [decisions.id] : [])];
    const setting = (id) => ({ [`role:${id}`]: "alignment", [`head:${id}`]: head_in, [`tail:${id}`]: tail_in });
    const roles = { [`role:${head_in}`]: "target", [`role:${tail_in}`]: "source" };
    go(address("/transfer", Object.assign(roles, ...tables.map(setting))));
  }

  return card(
    null,
    stats({
      "Pairs found": count(result.found),
      "Expected precision": result.precision === null ? "–" : percent(result.precision),
      "Equal names": count(result.equal_names),
      Given: count(result.given),
    }),
    result.note && note(result.note),
    givenPairs(result),
    mayGoOn &&
      h(
        "div.row",
        {},
        result.pairs > 0 && action("button", "Align again with my decisions", outlet, again),
        output && action("button", "Use the pairs in a transfer", outlet, transfer),
        outlet,
      ),
    curl({ path: `jobs/${id}` }),
  );
}

async function deciding({ signal }, decisions, links, graphs) {
  const relations = Object.keys(VERDICTS);
  const triples = links.flatMap(({ head, tail }) => relations.map((relation) => [head, relation, tail]));
  const { stated = [] } = decisions.graph ? await lookUp(decisions.id, { triples }, signal) : {};

  function control(link, position) {
    let saved = relations.find((_, i) => stated[position * relations.length + i]);
    if (!mayWrite()) return saved && badge(VERDICTS[saved]);
    const outlet = h("div.outlet");

    async function decide(relation) {
      // One at a time, since each write names the version that it changes.
      const save = () => attempt(group, outlet, async () => (saved = await record(decisions, link, relation)));
      await (decisions.saving = decisions.saving.then(save));
      for (const input of group.querySelectorAll("input")) input.checked = input.value === saved;
    }

    const choice = ([value, text]) => {
      const attributes = { type: "radio", name: `pair-${position}`, value, checked: value === saved };
      return h("label", {}, h("input", { ...attributes, onchange: () => decide(value) }), text);
    };
    const group = h(
      "div.row",
      { role: "radiogroup", "aria-label": `Pair ${link.rank}` },
      Object.entries(VERDICTS).map(choice),
    );
    return [group, outlet];
  }
  return linkList(links, graphs, { control });
}

/** Stores one decision in place of its opposite, and returns it. */
async function record(decisions, { head, tail }, relation) {
  const request = { path: `kg/${decisions.id}`, headers: onlyIf(decisions.graph) };
  const remove = Object.keys(VERDICTS).map((each) => [head, each, tail]);
  decisions.graph = await call(
    decisions.graph
      ? { ...request, method: "PATCH", json: { add: [[head, relation, tail]], remove } }
      : { ...request, method: "PUT", query: { filename: "decisions.json" }, json: [{ head, relation, tail }] },
  );
  return relation;
}
