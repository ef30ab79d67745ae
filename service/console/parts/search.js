// A box that finds entities or relations as one types, after the ARIA combobox pattern.

import { call } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { count, shown } from "../core/format.js";
import { reworded } from "../core/wording.js";
import { named } from "./blocks.js";
import { brief } from "./names.js";

const PAUSE_MS = 120;
const LISTS = { entity: "entities", relation: "relations" };

/** `kind` is "entity" or "relation". It offers the names of the `snapshot`, if given. `pick` gets the chosen one. */
export function search({ id: graph, snapshot, stale }, kind, prompt, pick) {
  const id = `${kind}-search`;
  const list = h("ul", { id: `${id}-list`, role: "listbox", "aria-label": "Matches", tabindex: -1 });
  const status = h("p.muted", { role: "status" });
  const popup = h("div.popup", { hidden: true, onmousedown: (event) => event.preventDefault() }, list, status);
  const input = h("input", {
    id,
    role: "combobox",
    placeholder: prompt,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": prompt,
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    oninput: () => look(PAUSE_MS),
    onclick: () => look(0),
    onblur: close,
    onkeydown,
  });
  let matches = [];
  let active = 0;
  let latest = new AbortController();
  let pending = null;

  function look(pause) {
    latest.abort();
    const { signal } = (latest = new AbortController());
    const request = { path: `kg/${graph}/${LISTS[kind]}`, query: { q: input.value.trim(), limit: 30, snapshot } };
    pending = new Promise((resolve) => setTimeout(resolve, pause))
      .then(() => call(request, signal))
      .then(
        (reply) => signal.aborted || open(reply[LISTS[kind]], summary(reply[LISTS[kind]].length, reply.total)),
        (error) => signal.aborted || open([], reworded(error)),
      );
  }

  function summary(listed, total) {
    if (!total) return stale ? "Nothing matches in the version that was last embedded." : "Nothing matches.";
    return total > listed ? `${count(total - listed)} more. Type on to narrow them down.` : null;
  }

  function open(found, text) {
    matches = found;
    show(list, found.map(option));
    show(status, text);
    popup.hidden = false;
    input.ariaExpanded = "true";
    activate(0);
  }

  function option(match, position) {
    const name = match[kind];
    const details = [shown(name, match.label) === name ? [] : name, match.types?.slice(0, 2) ?? []].flat();
    const attributes = { id: `${id}-${position}`, role: "option", onclick: () => choose(match) };
    return h("li", attributes, named(name, match.label), h("bdi.muted", {}, details.join(" · ")), brief(match));
  }

  function activate(position) {
    active = position;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === position)));
    list.children[position]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[position]?.id ?? "");
  }

  function close() {
    latest.abort();
    matches = [];
    popup.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  function choose(match) {
    close();
    input.value = "";
    pick(match[kind]);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) {
      event.preventDefault();
      if (matches.length) activate((active + step + matches.length) % matches.length);
      else look(0);
    } else if (event.key === "Escape") {
      close();
    } else if (event.key === "Enter") {
      // The list may still be that of an earlier text.
      const { signal } = latest;
      await pending;
      if (!signal.aborted && matches.length) choose(matches[active]);
    }
  }

  return h("div.search", {}, input, popup);
}
