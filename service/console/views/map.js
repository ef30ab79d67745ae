// The map of a graph's vectors, and the neighbours of a chosen entity.

import { changed, go, graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { count, counted, shown } from "../core/format.js";
import { card, later, problem } from "../parts/blocks.js";
import { downloads } from "../parts/controls.js";
import { curl } from "../parts/curl.js";
import { amongOthers, distinctly, entityTitle, lookUp } from "../parts/names.js";
import { plot } from "../parts/plot.js";
import { search } from "../parts/search.js";

const COLOURS = 7;

export async function mapTab(page, graph) {
  const finder = search(graph, "entity", "Search entities", (entity) => go(changed({ entity })));
  return [finder, later("Laying out the map", map(page, graph))];
}

/** The commonest groups get a colour each. A group is a type, or in a graph without types, a role. */
function grouping(points) {
  const typed = points.some(({ types }) => types.length);
  const groupOf = ({ types, role }) => (typed ? types[0] : role.replace(/(?<= of ).*/, (relation) => shown(relation)));
  const sizes = [...Map.groupBy(points.filter(groupOf), groupOf)].sort(([, a], [, b]) => b.length - a.length);
  const groups = sizes.slice(0, COLOURS).map(([group]) => group);
  const seriesOf = (point) => (groups.includes(groupOf(point)) ? groups.indexOf(groupOf(point)) : "other");
  const keys = groups.map((group, i) => h(`li.series-${i}`, {}, h("bdi", { title: group }, group)));
  const others = points.some((point) => seriesOf(point) === "other") && h("li.series-other", {}, "other");
  return { seriesOf, legend: h("ul.legend", { "aria-label": "Colours" }, keys, others) };
}

async function map({ params, signal }, graph) {
  const { id } = graph;
  const request = { path: `kg/${id}/map`, query: { entity: params.entity } };
  let unknown = null;
  // The map is still worth seeing without an entity that its embedding lacks.
  const { points, total } = await call(request, signal).catch((error) => {
    if (error.status !== 404) throw error;
    unknown = error;
    return call({ path: request.path }, signal);
  });
  const { seriesOf, legend } = grouping(points);
  const dots = points.map((point) => ({
    ...point,
    text: shown(point.entity, point.label),
    colour: `--series-${seriesOf(point)}`,
    weight: Math.sqrt(point.facts / points[0].facts),
  }));
  const panel = h(
    "div",
    {},
    card("Similar entities", h("p.muted", {}, "Choose a point, by mouse or with the arrow keys and Enter.")),
  );
  let current = null;

  async function select(dot) {
    current = dot;
    mark(dot);
    const content = await neighbours(graph, dot, signal).catch(problem);
    if (current === dot) show(panel, content);
  }

  // Selecting adds to the history but draws no new page, so the zoom stays.
  function onselect(dot) {
    if (dot !== current) history.pushState(null, "", changed({ entity: dot.entity }));
    select(dot);
  }

  const { element, mark } = plot(dots, onselect, signal);
  if (unknown) show(panel, problem(unknown));
  else if (params.entity) await select(dots.find(({ entity }) => entity === params.entity));
  const extent = points.length < total ? `The ${count(points.length)} best connected of ${count(total)} entities.` : "";
  const vectors = `kg/${id}/embeddings`;
  const files = downloads({ npz: [vectors, "npz"], Parquet: [vectors, "parquet"], TSV: [vectors, "tsv"] });
  const caption = h("p.muted", {}, `${extent} Similar vectors lie close together; long distances mean little.`);
  const whole = card(null, element, legend, h("div.heading", {}, caption, files), curl(request));
  return h("div.columns.aside-last", {}, whole, panel);
}

async function neighbours({ id, snapshot }, { entity, facts }, signal) {
  const request = { path: `kg/${id}/similar`, query: { entity } };
  const [{ similar }, { entities }] = await Promise.all([
    call(request, signal),
    lookUp(id, { entities: [entity] }, signal, snapshot),
  ]);
  const item = (each) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: graphAddress(id, "map", { entity: each.entity }) },
        h("span", {}, distinctly(each)),
        " ",
        h("span.muted", {}, each.similarity.toFixed(2)),
      ),
    );
  return card(
    null,
    entityTitle(entities[0], counted(facts, "fact")),
    h("div", {}, h("h3", {}, "Most similar, by cosine"), h("ul.menu", {}, amongOthers(similar).map(item))),
    h("a.button", { href: graphAddress(id, "predict", { entity }) }, "Predict its links"),
    curl(request),
  );
}
