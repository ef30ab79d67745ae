// What was made of a file or of a change.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { facts, stats } from "./blocks.js";

const MAKERS = { transfer: "a transfer", align: "an alignment" };

const tally = (counts) =>
  Object.entries(counts)
    .map(([reason, rows]) => `${reason.replaceAll("_", " ")}: ${count(rows)}`)
    .join(", ");

export function labelReport({ entities, relations, unknown, values, set_aside = {} }) {
  return [
    `Labelled ${counted(entities, "entity", "entities")} and ${counted(relations, "relation")} (${tally(values)}).`,
    unknown > 0 && `The graph lacks ${counted(unknown, "name")} of the table.`,
    tally(set_aside) && `Rows set aside (${tally(set_aside)}).`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function graphReport(made) {
  const maker = Object.keys(MAKERS).find((kind) => made[kind]);
  if (maker) {
    const job = h("a", { href: address(`/jobs/${made[maker]}`) }, MAKERS[maker]);
    return h("p", {}, "This graph is the result of ", job, ".");
  }
  if ("added" in made) return stats({ "Added by the last change": count(made.added), Removed: count(made.removed) });
  if (!made.columns) return h("p", {}, "This is a table of features that came with a transfer.");
  const column = (title) => (title === null ? "none" : /^\d+$/.test(title) ? `column ${title}` : title);
  const aside = Object.values(made.set_aside).reduce((sum, rows) => sum + rows, 0);
  return [
    stats({
      Rows: count(made.rows),
      Kept: count(made.kept),
      "Merged repeats": count(made.merged),
      "Set aside": count(aside),
    }),
    facts({
      Format: made.format,
      "Read as head": column(made.columns.head),
      "Read as relation": column(made.columns.relation),
      "Read as tail": column(made.columns.tail),
      "Why set aside": tally(made.set_aside),
      "Lines skipped": tally(made.skipped),
      "Added as mirrors": made.mirrored && count(made.mirrored),
      "Self-loops, kept": made.self_loops && count(made.self_loops),
    }),
    made.labels && h("p", {}, `The file brought labels. ${labelReport(made.labels)}`),
  ];
}
