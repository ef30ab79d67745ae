// Facts drawn as trees that grow from a question's topics. A predicted fact has a dashed line and its probability.

import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { named } from "./blocks.js";
import { entityLink } from "./names.js";

/** Each fact hangs from the first of its ends to have been drawn. An entity that is reached again is a leaf. */
function grow(topics, facts) {
  const roots = topics.map((topic) => ({ ...topic, branches: [] }));
  const drawn = new Map(roots.map((root) => [root.entity, root]));
  const nodeAt = (fact, end) => ({ entity: fact[end], label: fact[`${end}_label`], branches: [] });
  for (const fact of facts) {
    if (!drawn.has(fact.head) && !drawn.has(fact.tail)) {
      roots.push(nodeAt(fact, "head"));
      drawn.set(fact.head, roots.at(-1));
    }
    const backwards = !drawn.has(fact.head);
    const node = { ...nodeAt(fact, backwards ? "head" : "tail"), fact, backwards };
    drawn.get(backwards ? fact.tail : fact.head).branches.push(node);
    if (!drawn.has(node.entity)) drawn.set(node.entity, node);
  }
  return roots.filter(({ branches }) => branches.length);
}

/** `answers` holds the names of the entities to mark. */
export function factTree(graph, topics, facts, answers) {
  function entity(node) {
    const link = entityLink(graph, node);
    link.classList.toggle("answer", answers.includes(node.entity));
    const chance = node.fact?.known === false && h("small.muted", {}, `predicted, ${percent(node.fact.probability)}`);
    const alike = Map.groupBy(node.branches, ({ fact, backwards }) => `${backwards} ${fact.known} ${fact.relation}`);
    const branches = alike.size > 0 && h("ul", {}, [...alike.values()].map(branch));
    return h(branches ? "div.fork" : "div.leaf", {}, h("span", {}, link, " ", chance), branches);
  }

  function branch(nodes) {
    const [{ fact, backwards }] = nodes;
    const relation = named(fact.relation, fact.relation_label);
    const step = h("span.step", {}, backwards ? ["← ", relation] : [relation, " →"]);
    return h(fact.known ? "li" : "li.guessed", {}, step, h("div.row", {}, nodes.map(entity)));
  }
  return h("div.tree.scrolls", {}, grow(topics, facts).map(entity));
}
