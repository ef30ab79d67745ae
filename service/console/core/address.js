// Where the person is. All that a page shows follows from its address, so reload and history just work.

export const ID = "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}";

/** A list repeats its name, and what is unset is left out. */
export function queryString(params = {}) {
  const pairs = Object.entries(params).flatMap(([name, values]) => [values].flat().map((each) => [name, each]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return query && `?${query}`;
}

export const address = (path, params) => `#${path}${queryString(params)}`;

export const graphAddress = (id, tab, params) => address(`/graphs/${id}/${tab}`, params);

export function here() {
  const [path, ...query] = location.hash.slice(1).split("?");
  return { path: path || "/", params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** This page's address with some parameters changed. */
export const changed = (params) => address(here().path, { ...here().params, ...params });

/** Shows a page, afresh if it is this one. */
export function go(hash = location.hash, { replace = false } = {}) {
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new Event("hashchange"));
}
