// Talking to the server. A request is `{method, path, query, headers, json, file}`, which curl.js can also print.

import { queryString } from "./address.js";
import { h } from "./dom.js";

const KEY = "kgserve-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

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

export async function call(request, signal) {
  const reply = await send(request, signal);
  return reply.status === 204 ? null : reply.json();
}

/** The graph's summary, or null if there is none. */
export function findGraph(id) {
  return call({ path: `kg/${id}` }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/** Returns the job as soon as it is accepted. */
export const startJob = (request) => call({ ...request, query: { wait: 0 } });

/** A plain link could not carry the key. */
export async function download(request) {
  const reply = await send(request);
  const [, filename] = reply.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await reply.blob());
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
