"""A batch of subgraphs: from names and text to the forms of the reply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput, NotFound, Problem
from kgserve.packing import Arrays, pack_npz
from kgserve.subgraphs import NodeType, Subgraph, split_subgraphs
from model.jit.threads import map_in_threads
from model.retrieval.bridges import bridged_nodes
from model.retrieval.induced import induced_edges
from model.text.lexicon import Mentions
from service.answers import Answerer
from service.limits import LIMITS
from service.schemas.common import check_size
from service.schemas.retrieval import (
    SubgraphItem,
    SubgraphRequest,
)

_NODE_TYPES = np.array(list(NodeType), np.int32)


@dataclass(frozen=True)
class SubgraphBatch:
    """What `split_subgraphs` takes."""

    fields: dict[str, Any]
    arrays: Arrays

    def as_json(self) -> dict[str, Any]:
        if "vectors" in self.arrays:
            numbers = len(self.arrays["node_entity"]) * self.arrays["vectors"].shape[1]
            check_size(numbers, LIMITS.max_chosen_numbers, "numbers to send as JSON", "max_chosen_numbers")
        results = [_describe(each) for each in split_subgraphs(self.fields, self.arrays)]
        return {"relations": self.fields["relations"], "results": results}

    def as_npz(self, about: dict[str, Any]) -> bytes:
        """Texts become arrays too. A failed item has no nodes, and a message in `errors`."""
        texts = {
            "entities": self.fields["entities"],
            "relations": self.fields["relations"],
            "unlinked": [" ".join(words) for words in self.fields["unlinked"]],
            "errors": [error["message"] if error else "" for error in self.fields["errors"]],
        }
        return pack_npz(about, texts, self.arrays)


def retrieve(answerer: Answerer, request: SubgraphRequest) -> SubgraphBatch:
    graph, items = answerer.graph.graph, request.items
    characters = sum(len(item.question_text or "") + len(item.answer_text or "") for item in items)
    check_size(characters, LIMITS.max_text_in_all, "characters of text", "max_text_in_all")
    named = [name for item in items for name in _named(item)]
    check_size(len(named), LIMITS.max_nodes_in_all, "named entities", "max_nodes_in_all")
    indexes = iter(graph.entities.find_all(named).tolist())
    questions = _link(answerer, [item.question_text for item in items], short_answers=False)
    answers = _link(answerer, [item.answer_text for item in items], short_answers=True)

    adjacency, nothing = answerer.predictor.index.adjacency, np.zeros(0, np.int32)
    asked: list[tuple[Ints, int]] = []
    errors: list[dict[str, str] | None] = []
    for item, question, answer in zip(items, questions, answers, strict=True):
        try:
            asked.append(_topics(answerer, item, indexes, question, answer))
        except (InvalidInput, NotFound) as error:
            asked.append((nothing, 0))
            errors.append(Problem.of(error).model_dump())
        else:
            errors.append(None)

    def search(item: tuple[Ints, int]) -> tuple[Ints, Ints, Ints]:
        topics, num_question = item
        found = bridged_nodes(adjacency, topics, num_question, request.hops, request.max_nodes)
        sizes = (num_question, len(topics) - num_question, len(found) - len(topics))
        return found, np.repeat(_NODE_TYPES, sizes), induced_edges(adjacency, found)

    nodes, types, edges = [nothing], [nothing], [nothing.reshape(0, 3)]
    node_start, edge_start = [0], [0]
    # A search of two hops is over before another thread could take it.
    results = map_in_threads(search, asked) if request.hops > 2 else map(search, asked)
    for found, found_types, found_edges in results:
        nodes.append(found)
        types.append(found_types)
        edges.append(found_edges)
        node_start.append(node_start[-1] + len(found))
        edge_start.append(edge_start[-1] + len(found_edges))
        check_size(node_start[-1], LIMITS.max_nodes_in_all, "nodes so far", "max_nodes_in_all")
        check_size(edge_start[-1], LIMITS.max_edges_in_all, "edges so far", "max_edges_in_all")

    entities, node_entity = np.unique(np.concatenate(nodes), return_inverse=True)
    heads, kinds, tails = np.concatenate(edges).T
    arrays: dict[str, Any] = {
        "node_start": np.array(node_start, np.int32),
        "node_entity": node_entity.astype(np.int32),
        "node_type": np.concatenate(types),
        "edge_start": np.array(edge_start, np.int32),
        "edge_index": np.stack([heads, tails]),
        "edge_type": kinds,
    }
    if request.vectors:
        vectors = answerer.vectors.entities
        check_size(
            len(entities) * vectors.shape[1],
            LIMITS.max_numbers_in_all,
            "numbers to send",
            "max_numbers_in_all",
        )
        arrays["vectors"] = vectors[entities]
    fields = {
        "relations": graph.relations.series.to_list(),
        "entities": graph.entities.take(entities),
        "unlinked": [
            question.unlinked + answer.unlinked for question, answer in zip(questions, answers, strict=True)
        ],
        "errors": errors,
    }
    return SubgraphBatch(fields, arrays)


def _named(item: SubgraphItem) -> list[str]:
    return [*(item.question_entities or ()), *(item.answer_entities or ())]


def _link(answerer: Answerer, texts: Sequence[str | None], *, short_answers: bool) -> list[Mentions]:
    """A question comes again with each of its choices, and is linked once."""
    distinct = list({text for text in texts if text})
    found = answerer.lexicon.link(distinct, short_answers=short_answers) if distinct else []
    by_text: dict[str | None, Mentions] = dict(zip(distinct, found, strict=True))
    return [by_text.get(text, Mentions([], [])) for text in texts]


def _topics(
    answerer: Answerer, item: SubgraphItem, indexes: Iterator[int], question: Mentions, answer: Mentions
) -> tuple[Ints, int]:
    """The item's entities, and how many are the question's. One on both sides is the answer's, as in QA-GNN."""
    names = _named(item)
    found = list(islice(indexes, len(names)))
    if -1 in found:
        raise answerer.graph.graph.entities.unknown(names[found.index(-1)], in_batch=True)
    if not names and item.question_text is None and item.answer_text is None:
        raise InvalidInput("An item needs question_entities, answer_entities, question_text or answer_text.")
    split = len(item.question_entities or ())
    answers = dict.fromkeys(found[split:] + answer.entities)
    questions = [
        entity for entity in dict.fromkeys(found[:split] + question.entities) if entity not in answers
    ]
    return np.array([*questions, *answers], np.int32), len(questions)


def _describe(result: Subgraph | Problem) -> dict[str, Any]:
    if isinstance(result, Problem):
        return {"error": result.model_dump()}
    return {name: value for name, value in vars(result).items() if name != "relations" and value is not None}
