// Talking to the server. A request is `{method, path, query, headers, json, file}`, which curl.js can also print.

import { changed, queryString } from "./address.js";
import { h } from "./dom.js";

const KEY = "kgserve-key";
const BYTE_ORDER_MARK = "\ufeff";

let caller = null;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);

export function forgetKey() {
  sessionStorage.removeItem(KEY);
  caller = null;
}

/** The key's `{tenant, read_only}`, or null without a key. */
export const identify = async (signal) => (caller ??= hasKey() ? await call({ path: "info" }, signal) : null);

export const mayWrite = () => !caller?.read_only;

/** Relative to the page, so that a proxy may serve everything under a prefix. */
export const urlOf = ({ path, query }) => new URL(path + queryString(query), location.href).href;

export class ApiError extends Error {
  /** `status` is 0 if no reply came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function send(request, signal) {
  const { method, json, file } = request;
  const headers = { ...request.headers };
  // A header holds bytes, and the server reads a key as UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(KEY) ?? ""));
  if (key) headers.Authorization = `Bearer ${key}`;
  const body = file ?? (json && JSON.stringify(json));
  const reply = await fetch(urlOf(request), { method, headers, body, signal, cache: "no-store" }).catch(() => {
    const cause = file ? ", or the file has changed since it was chosen" : "";
    throw new ApiError(0, `The server cannot be reached${cause}.`);
  });
  if (reply.ok) return reply;
  const content = await reply.json().catch(() => null);
  throw new ApiError(reply.status, content?.error?.message ?? `The server answered ${reply.status}.`);
}

/** The reply's fields, and its `etag`. */
export async function call(request, signal) {
  const reply = await send(request, signal);
  return reply.status === 204 ? null : { ...(await reply.json()), etag: reply.headers.get("ETag") };
}

/** One page of a listing. An address past its end becomes that of the last page, and so does `request`. */
export async function listing(request, signal) {
  const reply = await call(request, signal);
  const { limit, offset } = request.query;
  if (!(offset > 0 && offset >= reply.total)) return reply;
  request.query.offset = Math.max(0, Math.ceil(reply.total / limit) - 1) * limit;
  history.replaceState(null, "", changed({ offset: request.query.offset || null }));
  return call(request, signal);
}

/** The graph's summary, or null if there is none. */
export function findGraph(id) {
  return call({ path: `kg/${id}` }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

export async function allGraphs(signal) {
  const graphs = [];
  for (let offset = 0; ; offset += 1000) {
    const page = await call({ path: "kg", query: { limit: 1000, offset } }, signal);
    graphs.push(...page.graphs);
    if (offset + 1000 >= page.total) return graphs;
  }
}

/** Holds a write to the graph as it was seen, or with null, to there being none. An ETag also notices a namesake. */
export const onlyIf = (graph) => (graph ? { "If-Match": graph.etag } : { "If-None-Match": "*" });

/** Returns the job once it is accepted. After a lost reply the request keeps its key, so a repeat finds that job. */
export async function startJob(request) {
  const slot = `kgserve-unanswered:${JSON.stringify(request)}`;
  const key = sessionStorage.getItem(slot) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(slot, key);
  const job = await call({ ...request, query: { wait: 0 }, headers: { "Idempotency-Key": key } });
  sessionStorage.removeItem(slot);
  return job;
}

/** A plain link could not carry the key. */
export async function download(request) {
  const reply = await send(request);
  const [, filename] = reply.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const file = await reply.blob();
  // Without the mark, Excel does not take a CSV file for UTF-8. Some replies bring their own.
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await file.slice(0, 3).arrayBuffer());
  const mark = filename.endsWith(".csv") && start !== BYTE_ORDER_MARK ? BYTE_ORDER_MARK : "";
  const href = URL.createObjectURL(new Blob([mark, file], { type: file.type }));
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
