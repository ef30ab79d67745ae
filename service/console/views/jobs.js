// The list of jobs, and one job with its result.

import { address, go, graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, time } from "../core/format.js";
import { card, empty, heading, pager, problem, table } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { evaluationTable } from "../parts/metrics.js";
import { isOpen, progress, statusBadge } from "../parts/progress.js";
import { linksResult, transferResult } from "./additions.js";

const REFRESH_MS = 3000;

const titleOf = ({ kind, graphs }) => `${capitalised(kind)} ${kind === "transfer" ? "into " : ""}${graphs[0] ?? ""}`;

export async function jobsView({ params, signal }) {
  const request = { path: "jobs", query: { limit: 25, offset: params.offset } };
  const { jobs, total } = await call(request, signal);
  if (jobs.some(isOpen)) setTimeout(() => signal.aborted || go(), REFRESH_MS);
  const row = (job) => [
    h("a.strong", { id: `job-${job.id}`, href: address(`/jobs/${job.id}`) }, titleOf(job)),
    statusBadge(job),
    h("time.muted", {}, time(job.created)),
    job.started && job.ended && `${((new Date(job.ended) - new Date(job.started)) / 1000).toFixed(1)} s`,
  ];
  const listing = total
    ? table(["Job", "Status", "Accepted", "#Took"], jobs.map(row))
    : empty("No jobs yet", "Embedding a graph or running a transfer starts one.");
  return [heading("Jobs"), card(null, listing, pager(request.query, total), curl(request))];
}

export async function jobView(page, id) {
  const request = { path: `jobs/${id}` };
  const job = await call(request, page.signal);
  const title = (...actions) => heading(titleOf(job), time(job.created), actions);
  if (job.status !== "succeeded") return [title(), progress("Progress", job, page.signal, () => go())];
  const graph = job.result.output ?? job.graphs[0];
  const open =
    graph &&
    h(
      "a.button",
      { href: graphAddress(graph, "predict") },
      job.result.output ? "Open the completed graph" : "Open the graph",
    );
  return [title(open), await result(page, job, request).catch(problem)];
}

async function result(page, job, request) {
  if (job.kind === "transfer") return transferResult(page, job);
  if (job.result.links) return linksResult(page, job, "Links");
  const content = job.result.per_relation
    ? evaluationTable(job.result)
    : h("pre", {}, JSON.stringify(job.result, null, 2));
  return card("Result", content, curl(request));
}
