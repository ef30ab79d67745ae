// Entities and relations with all that is known of them: labels, types and descriptions.

import { graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { shown } from "../core/format.js";
import { named } from "./blocks.js";

const LONG_DESCRIPTION = 140;

/** `names` is `{entities, relations, triples}`. Without `snapshot`, the graph's present version answers. */
export const lookUp = (id, names, signal, snapshot) =>
  call({ method: "POST", path: `kg/${id}/lookup`, query: { snapshot }, json: names }, signal);

/** An entity or relation by its label, and by its name and type too if another has that label. */
export function distinctly({ entity, relation, label, types = [], shares_label }) {
  const name = entity ?? relation;
  const mark = [shown(name) === shown(name, label) ? name : shown(name), ...types.slice(0, 1)].join(" · ");
  return [named(name, label), shares_label && [" ", h("bdi.muted.name", {}, `(${mark})`)]];
}

/** Sets `shares_label` in entities that are listed together. */
export function amongOthers(entities) {
  const alike = Map.groupBy(entities, ({ entity, label }) => shown(entity, label));
  return entities.map((each) => ({
    ...each,
    shares_label: alike.get(shown(each.entity, each.label)).some(({ entity }) => entity !== each.entity),
  }));
}

/** The first line of a description, if there is one. */
export const brief = ({ description }) => description && h("small.muted.brief", { title: description }, description);

export const entityLink = (graph, each) =>
  h("a.chip", { href: graphAddress(graph, "predict", { entity: each.entity }) }, distinctly(each));

/** The title of a page or panel about an entity. */
export function entityTitle({ entity, label, types, description }, ...more) {
  const details = [shown(entity, label) === entity ? [] : entity, types.slice(0, 5), more].flat().join(" · ");
  const about =
    description?.length > LONG_DESCRIPTION
      ? h("details.description", {}, h("summary", {}, description))
      : description && h("p.description", {}, description);
  return h("div", {}, h("h2", {}, named(entity, label)), h("p.muted.name", {}, details), about);
}
