// Finding an entity, and predicting its missing links.

import { go, graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { badge, card, empty, moreAnswers, named, problem } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { linkList, triple } from "../parts/links.js";
import { amongOthers, entityLink, entityTitle, lookUp } from "../parts/names.js";
import { search } from "../parts/search.js";

const opposite = (end) => (end === "head" ? "tail" : "head");

export async function predictTab(page, graph) {
  const finder = search(graph, "entity", "Search entities", (entity) =>
    go(graphAddress(graph.id, "predict", { entity })),
  );
  return [finder, await (page.params.entity ? entityPage : starters)(page, graph).catch(problem)];
}

async function starters({ signal }, { id, snapshot }) {
  const request = { path: `kg/${id}/entities`, query: { limit: 12, snapshot } };
  const { entities } = await call(request, signal);
  const chips = h(
    "div.row",
    {},
    amongOthers(entities).map((entity) => entityLink(id, entity)),
  );
  return card(
    null,
    empty("Start from an entity", "Search by name or label, or take one of these.", chips),
    curl(request),
  );
}

async function entityPage(page, graph) {
  const { entity, relation, asks } = page.params;
  const suited = (query) => call({ path: `kg/${graph.id}/questions`, query: { entity, ...query } }, page.signal);
  const [all, known, chosen] = await Promise.all([
    suited({ limit: 1000 }),
    lookUp(graph.id, { entities: [entity] }, page.signal, graph.snapshot),
    relation && suited({ relation }),
  ]);
  const about = { ...all, ...known.entities[0] };
  // Where the address leaves it open, the first is the likeliest question, or direction.
  const choices = (chosen || all).questions;
  const question = choices.find((each) => each.asks === asks) ?? { ...choices[0], ...(asks && { asks }) };
  const answers = await predictions(graph.id, about, question, page).catch(problem);
  return h("div.columns.answers-first", {}, questions(graph, about, question), answers);
}

const addressOf = (id, { entity }, { relation, asks }) => graphAddress(id, "predict", { entity, relation, asks });

function questions(graph, about, current) {
  const { id } = graph;
  function item(question, position) {
    const { relation, label, stated } = question;
    const attributes = {
      id: `question-${position}`,
      href: addressOf(id, about, question),
      "aria-current": relation === current.relation && question.asks === current.asks && "true",
    };
    return h(
      "li",
      {},
      h(
        "a",
        attributes,
        h("span.clipped", {}, named(relation, label)),
        " ",
        stated ? h("span.muted", {}, count(stated)) : badge("none yet", "busy"),
      ),
    );
  }

  function group(title, end) {
    const items = about.questions.flatMap((question, i) => (question.asks === end ? item(question, i) : []));
    const list = h("ul.menu", {}, items);
    // Once it is on the page, a long list scrolls to the present question.
    requestAnimationFrame(
      () => (list.scrollTop = list.querySelector("[aria-current]")?.offsetTop - list.clientHeight / 2),
    );
    return items.length > 0 && h("div", {}, h("h3", {}, title), list);
  }

  return card(
    null,
    entityTitle(about),
    group("Links from it", "tail"),
    group("Links to it", "head"),
    search(graph, "relation", "Another relation", (relation) => go(addressOf(id, about, { relation }))),
  );
}

async function predictions(id, about, { relation, label, asks, stated, examples }, { params, signal }) {
  const request = {
    path: `kg/${id}/predict`,
    query: { [opposite(asks)]: about.entity, relation, explain: true, k: params.k },
  };
  const { predictions } = await call(request, signal);
  const ends = [named(about.entity, about.label), h("span.unknown", {}, "?")];
  const [head, tail] = asks === "tail" ? ends : ends.reverse();
  const title = h("h2.question", {}, triple(head, named(relation, label), tail));
  const reverse = h(
    "a.button.quiet",
    { id: "reverse", href: addressOf(id, about, { relation, asks: opposite(asks) }) },
    "Reverse",
  );
  const all = graphAddress(id, "data", { about: about.entity, relation });
  const more = stated > examples.length && h("a", { href: all }, `and ${count(stated - examples.length)} more`);
  const hint = "Each percentage is the chance that the link is true, although the graph does not state it.";
  return card(
    null,
    h("div.heading", {}, h("div", {}, title, h("p.muted", {}, hint)), reverse),
    stated > 0 &&
      h(
        "div.row.stated",
        {},
        h("span.muted", {}, "Stated"),
        amongOthers(examples).map((each) => entityLink(id, each)),
        more,
      ),
    predictions.length
      ? linkList(predictions, { [asks]: id }, { asked: asks })
      : h("p", {}, "There is no further candidate."),
    moreAnswers(predictions.length),
    curl(request),
  );
}
