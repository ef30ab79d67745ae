// Finding an entity, and predicting its missing links.

import { go, graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { badge, card, empty, named, problem } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { entityLink, linkList, triple } from "../parts/links.js";
import { search } from "../parts/search.js";

const opposite = (end) => (end === "head" ? "tail" : "head");

export async function predictTab(page, { id }) {
  const finder = search(id, "entity", "Search entities", (entity) => go(graphAddress(id, "predict", { entity })));
  return [finder, await (page.params.entity ? entityPage : starters)(page, id).catch(problem)];
}

async function starters({ signal }, id) {
  const request = { path: `kg/${id}/entities`, query: { limit: 12 } };
  const { entities } = await call(request, signal);
  const chips = h(
    "div.row",
    {},
    entities.map((entity) => entityLink(id, entity)),
  );
  return card(
    null,
    empty("Start from an entity", "Search by name or label, or take one of these.", chips),
    curl(request),
  );
}

async function entityPage({ params, signal }, id) {
  const about = await call({ path: `kg/${id}/questions`, query: { entity: params.entity, limit: 1000 } }, signal);
  const chosen = { relation: params.relation, asks: params.asks === "head" ? "head" : "tail" };
  const isChosen = ({ relation, asks }) => relation === chosen.relation && asks === chosen.asks;
  const question = params.relation ? (about.questions.find(isChosen) ?? chosen) : about.questions[0];
  const answers = await predictions(id, about, question, signal).catch(problem);
  return h("div.columns", {}, questions(id, about, question), answers);
}

const addressOf = (id, { entity }, { relation, asks }) => graphAddress(id, "predict", { entity, relation, asks });

function questions(id, about, current) {
  function item(question, position) {
    const { relation, label, stated } = question;
    const attributes = {
      id: `question-${position}`,
      href: addressOf(id, about, question),
      "aria-current": question === current && "true",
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

  const { entity, label, types } = about;
  const title = h("h2", {}, named(entity, label));
  const details = [title.textContent === entity ? [] : entity, types.slice(0, 5)].flat().join(" · ");
  return card(
    null,
    h("div", {}, title, h("p.muted.name", {}, details)),
    group("Links from it", "tail"),
    group("Links to it", "head"),
    search(id, "relation", "Another relation", (relation) => go(addressOf(id, about, { relation, asks: "tail" }))),
  );
}

async function predictions(id, about, { relation, label, asks, stated, examples }, signal) {
  const request = { path: `kg/${id}/predict`, query: { [opposite(asks)]: about.entity, relation, explain: true } };
  const { predictions } = await call(request, signal);
  const ends = [named(about.entity, about.label), h("span.unknown", {}, "?")];
  const [head, tail] = asks === "tail" ? ends : ends.reverse();
  const title = h("h2.question", {}, triple(head, named(relation, label ?? predictions[0]?.relation_label), tail));
  const reverse = h(
    "a.button.quiet",
    { id: "reverse", href: addressOf(id, about, { relation, asks: opposite(asks) }) },
    "Reverse",
  );
  const more = stated > examples?.length && h("span.muted", {}, `and ${count(stated - examples.length)} more`);
  const hint = "Each percentage is the chance that the link is true, although the graph does not state it.";
  return card(
    null,
    h("div.heading", {}, h("div", {}, title, h("p.muted", {}, hint)), reverse),
    stated > 0 &&
      h(
        "div.row",
        {},
        h("span.muted", {}, "Stated"),
        examples.map((each) => entityLink(id, each)),
        more,
      ),
    predictions.length ? linkList(id, predictions, asks) : h("p", {}, "There is no further candidate."),
    curl(request),
  );
}
