// Watching a job until it ends.

import { call, mayWrite } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { badge, card, problem } from "./blocks.js";
import { action } from "./controls.js";
import { curl } from "./curl.js";

const RETRY_MS = 2000;
const TONES = { succeeded: "good", failed: "bad", running: "busy" };

export const isOpen = (job) => ["queued", "running"].includes(job.status);

export const statusBadge = (job) => badge(capitalised(job.status), TONES[job.status]);

/** Shows progress, or why the job has no result. `ended` gets the job if it ends while it is watched. */
export function progress(title, job, signal, ended) {
  const path = `jobs/${job.id}`;
  const titled = (...more) => h("div.heading", {}, h("h2", {}, title), more);
  if (!isOpen(job)) {
    const cause = job.error ? problem(job.error) : h("p.muted", {}, "The job was cancelled, and left nothing behind.");
    return card(null, titled(statusBadge(job)), cause, curl({ path }));
  }
  const meter = h("progress", { max: 1, "aria-label": title });
  const stage = h("span", { role: "status" });
  const done = h("span");
  const outlet = h("div.outlet");
  const trouble = h("div.outlet");

  function update(job) {
    const text = job.status === "queued" ? "Waiting for a worker" : capitalised(job.stage ?? "starting");
    if (stage.textContent !== text) show(stage, text);
    show(done, `${Math.floor(100 * job.progress)}%`);
    meter.value = job.progress;
  }

  async function watch() {
    while (!signal.aborted) {
      try {
        const latest = await call({ path, query: { wait: 0.5 } }, signal);
        if (!isOpen(latest)) return signal.aborted || ended(latest);
        show(trouble);
        update(latest);
      } catch (error) {
        show(trouble, problem(error));
        // A job outlives a restart of the server, so only a refusal is final.
        if ([401, 403, 404].includes(error.status)) return;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  update(job);
  watch();
  const cancel = mayWrite() && action("button", "Cancel job", outlet, () => call({ method: "DELETE", path }));
  const state = h("div.heading.muted", {}, stage, done);
  return card(null, titled(cancel), meter, state, outlet, trouble, curl({ path, query: { wait: 30 } }));
}
