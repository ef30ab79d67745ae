// The blocks that pages are laid out with.

import { address, changed, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { count, percent, shown } from "../core/format.js";
import { reworded } from "../core/wording.js";

const [ANSWERS, MOST_ANSWERS] = [10, 4096];

export function heading(title, subtitle, ...actions) {
  const titles = h("div", {}, h("h1", { tabindex: -1 }, title), subtitle && h("p.muted", {}, subtitle));
  return h("div.heading", {}, titles, h("div.row", {}, actions));
}

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);

export const empty = (title, text, ...children) =>
  h("div.empty", {}, h("h2", {}, title), h("p.muted", {}, text), children);

export const problem = (error) => h("p.problem", { role: "alert" }, reworded(error));

export const note = (...children) => h("p.note", {}, children);

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

/** Long names without spaces break after their slashes and underscores. */
const breakable = (text) => (text.length < 16 ? text : text.split(/(?<=[/_])/).flatMap((part) => [part, h("wbr")]));

/** A user's name or label, isolated so that right-to-left text cannot reorder its surroundings. */
export const named = (name, label) => h("bdi.name", { title: name }, breakable(shown(name, label)));

const captioned = ([caption, value]) => h("div", {}, h("dt", {}, caption), h("dd", {}, value));

/** `figures` maps each caption to its value. */
export const stats = (figures) => h("dl.stats", {}, Object.entries(figures).map(captioned));

export function bar(share, text = percent(share)) {
  return h("span.bar", {}, h("span.track", {}, h("span", { style: { width: `${100 * share}%` } })), h("b", {}, text));
}

/** `values` maps each caption to its text; those without one are left out. */
export function facts(values) {
  return h(
    "dl.facts",
    {},
    Object.entries(values)
      .filter(([, value]) => value)
      .map(captioned),
  );
}

/** A column whose title starts with # holds numbers. */
export function table(titles, rows) {
  const kinds = titles.map((title) => (title.startsWith("#") ? ".number" : ""));
  const header = titles.map((title, i) => h(`th${kinds[i]}`, { scope: "col" }, title.replace("#", "")));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, i) => h(`td${kinds[i]}`, {}, cell)),
    ),
  );
  return h("div.scrolls", {}, h("table", {}, h("thead", {}, h("tr", {}, header)), h("tbody", {}, body)));
}

/** Links to the neighbouring pages of a listing that was asked for with `{limit, offset}`. */
export function pager({ limit, offset = 0 }, total) {
  const first = Number(offset);
  if (!first && total <= limit) return null;
  const step = (id, text, to) => h("a.button", { id, href: changed({ offset: to || null }) }, text);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h(
      "span.muted",
      {},
      `${count(Math.min(first + 1, total))}–${count(Math.min(first + limit, total))} of ${count(total)}`,
    ),
    first > 0 && step("previous", "Previous", Math.max(0, first - limit)),
    first + limit < total && step("next", "Next", first + limit),
  );
}

/** Links that set one parameter of the address. `choices` is a list of its values and their texts. */
export function tabs(label, name, choices) {
  const link = ([value, text], position) => {
    const href = changed({ [name]: value, offset: null });
    return h("a", { id: `${name}-${position}`, href, "aria-current": value === here().params[name] && "true" }, text);
  };
  return h("nav.tabs", { "aria-label": label }, choices.map(link));
}

/** A link that doubles `k`, unless the list has come to its end. */
export function moreAnswers(listed) {
  const href = changed({ k: 2 * listed });
  const goesOn = listed >= (here().params.k ?? ANSWERS) && 2 * listed <= MOST_ANSWERS;
  return goesOn && h("a.button", { id: "more", href }, "Show more answers");
}

/** In place of a form that would start a job. */
export function readOnly(what) {
  const jobs = h("a.button", { href: address("/jobs") }, "See earlier jobs");
  return card(null, empty("This key may only read", `It cannot start ${what}.`, jobs));
}

/** Stands in for slow content, so that the rest of the page can show. */
export function later(text, promise) {
  const placeholder = h("p.waiting", { role: "status" }, text);
  promise.catch(problem).then((content) => placeholder.replaceWith(content));
  return placeholder;
}
