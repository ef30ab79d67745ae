// Going through a graph's missing links and its suspect ones, and adding or removing those that one agrees with.

import { go } from "../core/address.js";
import { call, mayWrite, onlyIf, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, percent, time } from "../core/format.js";
import { badge, card, empty, note, tabs } from "../parts/blocks.js";
import { action, ask, form } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { foundLinks } from "../parts/found.js";
import { linkList } from "../parts/links.js";
import { lookUp } from "../parts/names.js";
import { isOpen, progress } from "../parts/progress.js";

export const SURVEYS = {
  complete: {
    title: "Missing links",
    hint: "Facts that the graph does not state, each with the chance that it is true.",
    change: "add",
    words: { verb: "Add", done: "Added" },
  },
  anomalies: {
    title: "Suspect links",
    hint: "Facts that the graph states, each with how likely it would look if it were not there.",
    change: "remove",
    words: { verb: "Remove", done: "Removed" },
  },
};

export async function reviewTab(page, graph) {
  const { params, signal } = page;
  const kind = params.list === "anomalies" ? "anomalies" : "complete";
  const { title, hint } = SURVEYS[kind];
  const { jobs } = await call({ path: "jobs", query: { graph: graph.id, kind, limit: 1 } }, signal);
  // An earlier graph may have had this id.
  const job = jobs.find(({ created }) => new Date(created) >= new Date(graph.created));
  const request = { method: "POST", path: `kg/${graph.id}/${kind}` };
  const outlet = h("div.outlet");

  async function look() {
    await startJob(request);
    if (!signal.aborted) go();
  }

  const start = (selector, text) => mayWrite() && action(selector, text, outlet, look);
  const lists = tabs("Kind of link", "list", [
    [undefined, "Missing"],
    ["anomalies", "Suspect"],
  ]);
  if (job?.status === "succeeded") {
    const age = job.result.snapshot === graph.snapshot ? "Found" : "Found with an earlier embedding";
    const again = h("div.row", {}, h("span.muted", {}, `${age}, ${time(job.ended)}`), start("button", "Look again"));
    return [h("div.heading", {}, lists, again), outlet, await surveyResult(page, job, graph)];
  }
  const button = start("button.primary", `Find ${title.toLowerCase()}`) || note("Nobody has looked for them yet.");
  return [
    h("div.heading", {}, lists),
    job && progress(title, job, signal, () => go()),
    !(job && isOpen(job)) && card(null, empty(title, hint, button), outlet, curl(request)),
  ];
}

/** `graph` is null if the job's graph is gone. */
export function surveyResult(page, job, graph) {
  const { title, hint } = SURVEYS[job.kind];
  const { coverage } = job.result;
  const extent = coverage < 1 ? ` The search covered ${percent(coverage)} of the graph.` : "";
  const list = (links) => (graph ? choosing(page, graph, links, SURVEYS[job.kind]) : linkList(links, {}));
  return foundLinks(page, job, { title, hint: hint + extent, list });
}

async function choosing({ signal }, graph, links, { change, words }) {
  const triples = links.map(({ head, relation, tail }) => [head, relation, tail]);
  const { stated } = await lookUp(graph.id, { triples }, signal);
  const outlet = h("div.outlet");

  function control(_, position) {
    if (stated[position] === (change === "add")) return badge(words.done, "good");
    return mayWrite() && h("label", {}, h("input", { type: "checkbox", name: "link", value: position }), words.verb);
  }

  async function apply(data) {
    const chosen = data.getAll("link").map((position) => triples[position]);
    if (!chosen.length) throw new Error(`Tick the links to ${change} first.`);
    const question = `Remove ${counted(chosen.length, "fact")} from ${graph.id}?`;
    if (change === "remove" && !(await ask(question, "This makes a new version of the graph.", { Remove: "danger" })))
      return;
    await call({ method: "PATCH", path: `kg/${graph.id}`, headers: onlyIf(graph), json: { [change]: chosen } });
    if (!signal.aborted) go();
  }

  const button = h("div.row.end", {}, h("button.primary", { id: "apply" }, `${words.verb} the ticked links`));
  return form(
    outlet,
    apply,
    linkList(links, { head: graph.id, tail: graph.id }, { control }),
    outlet,
    mayWrite() && button,
  );
}
