// Ranked lists whose rows open: links onto their evidence, and answers onto their facts.

import { h, show } from "../core/dom.js";
import { badge, bar, named } from "./blocks.js";
import { evidence } from "./evidence.js";
import { amongOthers, distinctly, entityLink } from "./names.js";

export const triple = (head, relation, tail) =>
  h("span.triple", {}, head, " ", h("span.relation", {}, relation), " ", tail);

/** A row is `{rank, what, marks, details, control}`. `details` makes its content when it is first opened. */
export function rankedList(rows) {
  function item({ rank, what, marks, details, control }, position) {
    const body = h("div.stack", {}, position === 0 && details());
    const summary = h("summary", {}, h("span.rank", {}, rank ?? position + 1), h("span.what", {}, what), marks);
    const ontoggle = () => body.firstChild || show(body, details());
    return h(
      "li",
      {},
      h("details", { name: "links", open: position === 0, ontoggle }, summary, body),
      control && h("div.verdict", {}, control),
    );
  }
  return h("ol.links", {}, rows.map(item));
}

/**
 * `graphs` names the graph of the `head` and of the `tail`; an end without one is not shown as a link.
 * `asked` is the one end to show; without it, the whole triple shows. `control(link, position)` stands beside a row.
 */
export function linkList(links, graphs, { asked, control } = {}) {
  const columns = asked ? [asked] : ["head", "tail"];
  const ends = columns.map((end) =>
    amongOthers(links.map((link) => ({ entity: link[end], label: link[`${end}_label`] }))),
  );

  function row(link, position) {
    const own = ends.map((each) => each[position]);
    const [first, second] = own.map(distinctly);
    const visits = columns.flatMap((end, i) => (graphs[end] ? entityLink(graphs[end], own[i]) : []));
    return {
      rank: link.rank,
      what: [
        asked ? first : triple(first, named(link.relation, link.relation_label), second),
        link.reason && h("small.reason", {}, link.reason),
      ],
      marks: [
        link.sources?.length > 0 &&
          h(
            "span.row.sources",
            {},
            link.sources.map((id) => badge(id)),
          ),
        bar(link.probability_if_hidden ?? link.probability),
      ],
      details: () => [evidence(link), visits.length > 0 && h("div.row", {}, h("span.muted", {}, "Go to"), visits)],
      control: control?.(link, position),
    };
  }
  return rankedList(links.map(row));
}
