// Links with their probabilities. Each opens onto its evidence.

import { graphAddress } from "../core/address.js";
import { h, show } from "../core/dom.js";
import { badge, bar, named } from "./blocks.js";
import { evidence } from "./evidence.js";

export const entityLink = (graph, { entity, label }) =>
  h("a.chip", { href: graphAddress(graph, "predict", { entity }) }, named(entity, label));

export const triple = (head, relation, tail) =>
  h("span.triple", {}, head, " ", h("span.relation", {}, relation), " ", tail);

/** `asked` is the one end to show of each link; without it, the whole triple shows. */
export function linkList(graph, links, asked) {
  function item(link, position) {
    const part = (column) => named(link[column], link[`${column}_label`]);
    const ends = (asked ? [asked] : ["head", "tail"]).map((end) =>
      entityLink(graph, { entity: link[end], label: link[`${end}_label`] }),
    );
    const body = h("div.stack");
    const fill = () => show(body, evidence(link), h("div.row", {}, h("span.muted", {}, "Go to"), ends));
    const summary = h(
      "summary",
      {},
      h("span.rank", {}, link.rank ?? position + 1),
      h("span.what", {}, asked ? part(asked) : triple(part("head"), part("relation"), part("tail"))),
      link.sources?.length > 0 &&
        h(
          "span.row.sources",
          {},
          link.sources.map((id) => badge(id)),
        ),
      bar(link.probability),
    );
    if (position === 0) fill();
    return h(
      "li",
      {},
      h("details", { name: "links", open: position === 0, ontoggle: () => body.firstChild || fill() }, summary, body),
    );
  }
  return h("ol.links", {}, links.map(item));
}
