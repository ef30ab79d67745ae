// One graph: its tabs, and the embedding that most of them need.

import { changed, go, graphAddress, here } from "../core/address.js";
import { call, mayWrite, startJob } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, counted } from "../core/format.js";
import { card, heading, problem } from "../parts/blocks.js";
import { action } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { isOpen, progress } from "../parts/progress.js";
import { askTab } from "./ask.js";
import { dataTab } from "./data.js";
import { mapTab } from "./map.js";
import { predictTab } from "./predict.js";
import { qualityTab } from "./quality.js";
import { reviewTab } from "./review.js";

const TABS = { ask: askTab, predict: predictTab, review: reviewTab, map: mapTab, quality: qualityTab, data: dataTab };
const NEED_NO_EMBEDDING = ["ask", "data"];

export async function graphView(page, id, tab) {
  const { signal } = page;
  // In this order, a job that has ended is never paired with the graph as it was before.
  const job = await embedJob(page, id);
  const graph = await call({ path: `kg/${id}` }, signal);
  const sizes = [
    counted(graph.entities, "entity", "entities"),
    counted(graph.relations, "relation"),
    counted(graph.triples, "triple"),
  ];
  const link = (name) => {
    const href = () =>
      graphAddress(id, name, { entity: here().params.entity, job: job && isOpen(job) ? job.id : null });
    // The map changes the entity without drawing the tabs again.
    const onclick = ({ target }) => void (target.href = href());
    return h(
      "a",
      { id: `tab-${name}`, href: href(), onclick, "aria-current": name === tab && "page" },
      capitalised(name),
    );
  };
  const ended = ({ id, status }) => go(changed({ job: status === "succeeded" ? null : id }), { replace: true });
  return [
    heading(id, sizes.join(" · "), h("nav.tabs", { "aria-label": "Views of the graph" }, Object.keys(TABS).map(link))),
    job && job.status !== "succeeded" && progress("Embedding", job, signal, ended),
    (!graph.snapshot || graph.stale) && !(job && isOpen(job)) && invitation(page, graph, tab),
    (graph.snapshot || NEED_NO_EMBEDDING.includes(tab)) && (await TABS[tab](page, graph).catch(problem)),
  ];
}

/** The job that the address names, unless it has been swept, or else one that is under way. */
async function embedJob({ params, signal }, id) {
  const named =
    params.job && (await call({ path: `jobs/${encodeURIComponent(params.job)}` }, signal).catch(() => null));
  if (named) return named;
  const { jobs } = await call({ path: "jobs", query: { unfinished: true } }, signal);
  return jobs.find(({ kind, graphs }) => kind === "embed" && graphs[0] === id);
}

function invitation({ signal }, { id, stale }, tab) {
  const request = { method: "POST", path: `kg/${id}/embed` };
  const outlet = h("div.outlet");

  async function embed() {
    const job = await startJob(request);
    if (!signal.aborted) go(tab === "data" ? graphAddress(id, "predict", { job: job.id }) : changed({ job: job.id }));
  }

  const [title, text] = stale
    ? ["The graph has changed", "Answers still come from the version that was last embedded."]
    : ["Not embedded yet", "Embedding gives the graph its vectors, predictions and map."];
  const words = h("div", {}, h("h2", {}, title), h("p.muted", {}, text));
  const button = mayWrite() && action("button.primary", stale ? "Embed again" : "Embed", outlet, embed);
  return h("section.card.invitation", {}, h("div.heading", {}, words, button), outlet, button && curl(request));
}
