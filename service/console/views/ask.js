// A question in words: what it was taken to be about, its answers, and the facts behind them.

import { changed, go, graphAddress } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent, shown } from "../core/format.js";
import { reworded } from "../core/wording.js";
import { badge, bar, card, empty, moreAnswers, note, problem } from "../parts/blocks.js";
import { curl } from "../parts/curl.js";
import { factTree } from "../parts/facts.js";
import { rankedList } from "../parts/links.js";
import { amongOthers, brief, distinctly, entityLink, lookUp } from "../parts/names.js";
import { search } from "../parts/search.js";

const PROMPT = "Ask a question in words";

export async function askTab(page, graph) {
  const { q } = page.params;
  const input = h("input", {
    id: "question",
    value: q,
    placeholder: PROMPT,
    "aria-label": PROMPT,
    required: true,
    autocomplete: "off",
  });

  function onsubmit(event) {
    event.preventDefault();
    go(graphAddress(graph.id, "ask", { q: input.value.trim() }));
  }

  const box = h("form.asking", { onsubmit }, input, h("button.primary", {}, "Ask"));
  return [box, await (q ? answered : starters)(page, graph).catch(problem)];
}

/** Questions made of the graph's own words, from triples spread over it. */
async function starters({ signal }, { id, triples: total }) {
  const sample = (share) =>
    call({ path: `kg/${id}/triples`, query: { limit: 1, offset: Math.floor(share * total) } }, signal);
  const triples = (await Promise.all([0.2, 0.5, 0.8].map(sample))).flatMap(({ triples }) => triples);
  const known = await lookUp(
    id,
    { entities: triples.map(([head]) => head), relations: triples.map(([, name]) => name) },
    signal,
  );
  const words = (found, kind, name) =>
    shown(name, found.find((each) => each[kind] === name)?.label).replaceAll("_", " ");
  const questions = triples.map(
    ([head, relation]) => `${words(known.entities, "entity", head)}: ${words(known.relations, "relation", relation)}?`,
  );
  const chips = [...new Set(questions)].map((q) => h("a.chip", { href: graphAddress(id, "ask", { q }) }, q));
  const hint = "Name an entity, and say what you want to know of it. The answer may lie up to three links away.";
  return card(null, empty("Ask the graph", hint, h("div.row", {}, chips)), curl(requestFor(id, { q: questions[0] })));
}

function requestFor(id, { q, topic, k }) {
  return { method: "POST", path: `kg/${id}/ask`, json: { question: q, entities: topic && [topic], k: k && Number(k) } };
}

async function answered({ params, signal }, graph) {
  const request = requestFor(graph.id, params);
  const { topics, answers, facts, context, note: caveat, snapshot } = await call(request, signal);
  const { entities } = await lookUp(graph.id, { entities: topics.map(({ entity }) => entity) }, signal, snapshot);
  const names = answers.map(({ entity }) => entity);

  function topic({ entity, mention, score }) {
    const known = entities.find((each) => each.entity === entity);
    const source = mention ? `from “${mention}”, ${percent(score)} sure` : "your choice";
    return h("li", {}, entityLink(graph.id, known), " ", h("small.muted", {}, source), brief(known));
  }

  const answer = (each) => ({
    what: distinctly(each),
    marks: each.proven ? badge("Stated facts", "good") : [badge("Predicted", "busy"), bar(each.probability)],
    details: () => each.paths.map((path) => factTree(graph.id, topics, path, [each.entity])),
  });
  const answerCard = card(
    "Answers",
    caveat && note(reworded({ message: caveat })),
    answers.length ? rankedList(amongOthers(answers).map(answer)) : h("p.muted", {}, "No answer was found."),
    moreAnswers(answers.length),
    curl(request),
  );
  const topicCard = card(
    "Topics",
    topics.length ? h("ul.stack.topics", {}, topics.map(topic)) : h("p.muted", {}, "None was recognised."),
    search(graph, "entity", "Choose the topic yourself", (topic) => go(changed({ topic }))),
  );
  const factCard =
    facts.length > 0 &&
    card(
      "Facts",
      h("p.muted", {}, "What the graph says on this question, from its topics outwards. The answers are marked."),
      factTree(graph.id, topics, facts, names),
      h("details", {}, h("summary", {}, "As text for a prompt"), h("pre", {}, context)),
    );
  return [h("div.columns.aside-last", {}, answerCard, topicCard), factCard];
}
