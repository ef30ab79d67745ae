// A page of the links that a job found, with its downloads.

import { listing } from "../core/api.js";
import { h } from "../core/dom.js";
import { card, pager } from "./blocks.js";
import { downloads } from "./controls.js";
import { curl } from "./curl.js";

/** `list(links)` draws them. `filter` narrows the page and its downloads; `formats` adds to the latter. */
export async function foundLinks({ params, signal }, job, { title, hint, tabs, filter, formats, list }) {
  const request = { path: `jobs/${job.id}/links`, query: { ...filter, limit: 20, offset: params.offset } };
  const { links, total } = await listing(request, signal);
  const files = Object.entries({ CSV: "csv", Excel: "xlsx", ...formats }).map(([text, format]) => [
    text,
    [request.path, format, filter],
  ]);
  return card(
    null,
    h("div.heading", {}, h("div", {}, h("h2", {}, title), hint && h("p.muted", {}, hint)), tabs),
    total ? await list(links) : h("p.muted", {}, "There are none."),
    total > 0 && h("div.heading", {}, downloads(Object.fromEntries(files)), pager(request.query, total)),
    curl(request),
  );
}
