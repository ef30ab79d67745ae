// From the address to the page. A view gets `{params, signal}` and the parts of its path, and returns elements.

import { ID, go, here } from "./core/address.js";
import { forgetKey, identify } from "./core/api.js";
import { h, show } from "./core/dom.js";
import { badge, heading, problem } from "./parts/blocks.js";
import { alignView } from "./views/align.js";
import { graphView } from "./views/graph.js";
import { homeView } from "./views/home.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { keyView } from "./views/key.js";
import { transferView } from "./views/transfer.js";

const ROUTES = [
  ["/", "graphs", homeView],
  [`/graphs/(${ID})/(ask|predict|review|map|quality|data)`, "graphs", graphView],
  ["/align", "align", alignView],
  ["/transfer", "transfer", transferView],
  ["/jobs", "jobs", jobsView],
  [`/jobs/(${ID})`, "jobs", jobView],
  [".*", null, () => Promise.reject(new Error("There is no such page."))],
].map(([pattern, section, view]) => ({ pattern: new RegExp(`^${pattern}$`), section, view }));

const main = document.querySelector("main");
let visit = new AbortController();
let last = null;

async function render() {
  // Whatever the last page still waits for is dropped, so a late reply cannot replace a newer one.
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { path, params } = here();
  const { pattern, section, view } = ROUTES.find(({ pattern }) => pattern.test(path));
  main.ariaBusy = "true";
  // A view must know whether the key may write.
  let caller = null;
  const content = await identify(signal)
    .then((found) => (caller = found))
    .then(() => view({ params, signal }, ...path.match(pattern).slice(1)))
    .catch(failure);
  if (signal.aborted) return;

  const focused = document.activeElement;
  show(main, content).ariaBusy = null;
  show(document.getElementById("account"), caller && account(caller));
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · kgserve`;
  refocus(focused, title, path);
}

/** The focus returns to the control that had it, or else goes to the title, which a screen reader then says. */
function refocus(focused, title, path) {
  const again = location.hash === last?.hash;
  const same = document.getElementById(focused.id);
  const target = main.querySelector("[autofocus]") ?? same ?? (again && focused.isConnected ? null : last && title);
  if (!again && (path !== last?.path || !same)) scrollTo(0, 0);
  target?.focus({ preventScroll: again });
  last = { path, hash: location.hash };
}

function failure(error) {
  if (error.status === 401) return keyView();
  const again = h("button", { onclick: () => go() }, "Try again");
  return [heading("This page cannot be shown", null, again), problem(error)];
}

function account({ tenant, read_only }) {
  function leave() {
    forgetKey();
    // Reloading also drops any file that is held in memory.
    location.reload();
  }
  return [badge(read_only ? `${tenant} · read-only` : tenant), h("button.quiet", { onclick: leave }, "Forget key")];
}

// A file that misses its zone must not replace the console.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
addEventListener("hashchange", render);
render();
