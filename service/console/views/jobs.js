// The list of jobs.

import { address } from "../core/address.js";
import { listing } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { time } from "../core/format.js";
import { inputsOf, optionsOf, outcomeOf, titleOf } from "../core/jobs.js";
import { card, empty, heading, pager, problem, table } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { isOpen, statusBadge } from "../parts/progress.js";

const REFRESH_MS = 2000;

export async function jobsView({ params, signal }) {
  const request = { path: "jobs", query: { limit: 25, offset: params.offset } };
  const [rows, trouble] = [h("div.stack.jobs"), h("div.outlet")];
  const later = () => setTimeout(() => signal.aborted || refresh().catch(failed), REFRESH_MS);

  async function refresh() {
    const { jobs, total } = await listing(request, signal);
    const focused = rows.contains(document.activeElement) && document.activeElement.id;
    const content = total
      ? table(["Job", "Status", "Result", "Accepted", "#Took"], jobs.map(row))
      : empty("No jobs yet", "Embedding a graph or running a transfer starts one.");
    show(rows, content, pager(request.query, total));
    show(trouble);
    document.getElementById(focused)?.focus({ preventScroll: true });
    if (jobs.some(isOpen)) later();
  }

  function failed(error) {
    show(trouble, problem({ ...error, message: `${error.message} The list may be out of date; trying again.` }));
    later();
  }

  await refresh();
  return [heading("Jobs"), trouble, card(null, rows, curl(request))];
}

function row(job) {
  const link = h("a.strong", { id: `job-${job.id}`, href: address(`/jobs/${job.id}`) }, titleOf(job));
  return [
    [link, h("p.muted", {}, inputsOf(job)), h("p.muted", {}, optionsOf(job))],
    statusBadge(job),
    outcomeOf(job),
    h("time.muted", {}, time(job.created)),
    job.started && job.ended && `${((new Date(job.ended) - new Date(job.started)) / 1000).toFixed(1)} s`,
  ];
}
