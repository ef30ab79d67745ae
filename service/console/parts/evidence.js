// A link and the paths behind it, drawn as a small graph: the link is dashed, and each path has a lane.

import { h, svg } from "../core/dom.js";
import { counted, percent } from "../core/format.js";
import { named } from "./blocks.js";

const WIDE = { leastWidth: 800, margin: 118, bend: 44, pitch: 78, leastStep: 104 };
const NARROW = { leastWidth: 320, margin: 12, bend: 20, pitch: 94, leastStep: 84 };
const TEXT_HEIGHT = 32;

export function evidence(link) {
  // Some reasons follow no path, such as that two names are alike.
  const { paths = [], words = [] } = Object.groupBy(link.explanation ?? [], ({ path }) =>
    path.length ? "paths" : "words",
  );
  const sentences = [...words.map(({ text }) => text), ...(link.text_evidence ?? [])].map((text) => h("p", {}, text));
  if (paths.length) return [h("div.scrolls", {}, drawing(link, paths)), h("ol.rules", {}, paths.map(rule)), sentences];
  if (sentences.length) return sentences;
  const basis = link.known ? "" : " It rests on the vectors and on what similar entities have.";
  return h("p.muted", {}, `No path backs this link.${basis}`);
}

function rule({ rule, confidence, support, graph }, position) {
  const record = `${graph ? `in ${graph} · ` : ""}holds for ${counted(support, "pair")}, ${percent(confidence)} of cases`;
  return h(
    `li.series-${position % 7}`,
    {},
    h("code", {}, rule.replace(/https?:\/\/\S*[/#]/g, "")),
    h("span.muted", {}, record),
  );
}

/** The path's triples in walking order, each with the entity that it leads to. */
function walk(start, { path, labels }) {
  let node = start;
  return path.map((triple, i) => {
    const end = triple[0] === node ? 2 : 0;
    const part = (column) => named(triple[column], labels?.[i][column]);
    node = triple[end];
    return { backwards: end === 0, relation: part(1), entity: part(end) };
  });
}

/** Wrapped text in a box, which SVG's own text cannot be. */
const text = (kind, x, y, width, content, height = TEXT_HEIGHT) =>
  svg("foreignObject", { x, y, width, height }, h(`div.label.${kind}`, {}, content));

const arrow = (x, y, backwards) =>
  svg("path", { class: "arrow", d: `M${x} ${y}m${backwards ? "-5 0l10 -4.5v9" : "5 0l-10 -4.5v9"}z` });

function drawing(link, paths) {
  const narrow = innerWidth < 720;
  const { leastWidth, margin, bend, pitch, leastStep } = narrow ? NARROW : WIDE;
  const longest = Math.max(...paths.map(({ path }) => path.length));
  const width = Math.max(leastWidth, 2 * (margin + bend) + longest * leastStep);
  const [left, right] = [margin, width - margin];
  // Lanes alternate above and below the link, which lies at y = 0.
  const levels = paths.map((_, i) => (i % 2 ? 1 : -1) * (1 + (i >> 1)) * pitch);
  const top = Math.min(...levels) - 42;
  const height = Math.max(0, ...levels) + 44 - top;

  function lane(path, position) {
    const y = levels[position];
    const steps = walk(link.head, path);
    const step = (right - left - 2 * bend) / steps.length;
    const parts = steps.map(({ backwards, relation, entity }, i) => {
      const x = left + bend + i * step;
      const stop = [
        svg("circle", { cx: x + step, cy: y, r: 6 }),
        text("below", x + step / 2 + 4, y + 9, step - 8, entity),
      ];
      return [
        arrow(x + step / 2, y, backwards),
        text("above", x + 6, y - TEXT_HEIGHT - 7, step - 12, relation),
        i < steps.length - 1 && stop,
      ];
    });
    const d = `M${left} 0Q${left} ${y} ${left + bend} ${y}H${right - bend}Q${right} ${y} ${right} 0`;
    return svg("g", { class: `series-${position % 7}` }, svg("path", { class: "edge", d }), parts);
  }

  const part = (column) => named(link[column], link[`${column}_label`]);
  // The ends are named beside the drawing, or where there is no room, inside it.
  const inner = width / 2 - left - 20;
  const ends = narrow
    ? [text("end", left + 12, 10, inner, part("head")), text("end.flush", right - 12 - inner, 10, inner, part("tail"))]
    : [
        text("end.flush.tall", 0, -32, left - 16, part("head"), 64),
        text("end.tall", right + 16, -32, left - 16, part("tail"), 64),
      ];
  const label = `Evidence: ${paths.map((path) => path.text).join("; ")}`;
  return svg(
    "svg",
    {
      class: "evidence",
      viewBox: `0 ${top} ${width} ${height}`,
      role: "img",
      "aria-label": label,
      style: { minWidth: `${0.8 * width}px`, maxWidth: `${1.1 * width}px` },
    },
    paths.map(lane).reverse(),
    svg(
      "g",
      { class: "predicted" },
      svg("path", { class: "edge", d: `M${left} 0H${right}` }),
      arrow(width / 2, 0, false),
      text("above", left + bend, -TEXT_HEIGHT - 7, right - left - 2 * bend, part("relation")),
      [left, right].map((cx) => svg("circle", { cx, cy: 0, r: 9 })),
      ends,
    ),
  );
}
