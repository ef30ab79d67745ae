"""A batch of subgraphs: from names and text to the forms of the reply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.errors import InvalidInput, NotFound, Problem
from kgserve.pacing import checkpoint
from kgserve.packing import Arrays, pack_npz
from kgserve.subgraphs import NodeType, Subgraph, split_subgraphs
from model.jit.threads import map_in_threads
from model.retrieval.bridges import bridged_nodes
from model.retrieval.induced import induced_edges
from model.retrieval.neighbourhood import nearest_facts
from model.retrieval.retriever import Retriever, Topic
from model.text.linker import LinkedText
from service.limits import LIMITS
from service.schemas.common import check_size
from service.schemas.retrieval import (
    SubgraphItem,
    SubgraphRequest,
)

_NODE_TYPES = np.array(list(NodeType), np.int32)
# The search around the topics reads at most this many facts for each node that it may return.
_FACTS_PER_NODE = 16
# In the linker's log-odds. A text keeps its best mention in any case, and a mention the namesakes near its best.
# A lone word that is no English one may be a surname, whatever else it is.
_LEAST_EVIDENCE, _NAMESAKE_GAP, _SURNAME_GAP = -1.5, 1.6, 4.0


class _Linked(NamedTuple):
    """The entities in the order of the text, and the words left over, without stop words."""

    entities: list[int]
    unlinked: list[str]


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


def retrieve(retriever: Retriever, request: SubgraphRequest, vectors: Floats | None) -> SubgraphBatch:
    graph, items = retriever.graph.graph, request.items
    characters = sum(len(item.question_text or "") + len(item.answer_text or "") for item in items)
    check_size(characters, LIMITS.max_text_in_all, "characters of text", "max_text_in_all")
    named = [name for item in items for name in _named(item)]
    check_size(len(named), LIMITS.max_nodes_in_all, "named entities", "max_nodes_in_all")
    indexes = iter(graph.entities.find_all(named).tolist())
    questions = _link(retriever, [item.question_text for item in items], short_answers=False)
    answers = _link(retriever, [item.answer_text for item in items], short_answers=True)

    adjacency, nothing = retriever.adjacency, np.zeros(0, np.int32)
    asked: list[tuple[Ints, int, bool]] = []
    errors: list[dict[str, str] | None] = []
    for item, question, answer in zip(items, questions, answers, strict=True):
        try:
            has_choice = bool(item.answer_entities or item.answer_text)
            asked.append((*_topics(retriever, item, indexes, question, answer), has_choice))
        except (InvalidInput, NotFound) as error:
            asked.append((nothing, 0, True))
            errors.append(Problem.of(error).model_dump())
        else:
            errors.append(None)

    def search(item: tuple[Ints, int, bool]) -> tuple[Ints, Ints, Ints]:
        checkpoint()
        topics, num_question, has_choice = item
        # Without an answer to bridge to, half of the room or more is for what lies around the topics.
        found = bridged_nodes(
            adjacency, topics, num_question, request.hops, request.max_nodes // (1 if has_choice else 2)
        )
        if not has_choice:
            _, near = nearest_facts(
                adjacency, topics, request.hops, _FACTS_PER_NODE * request.max_nodes, request.max_nodes
            )
            found = np.concatenate([found, near[~np.isin(near, found)]])[
                : max(request.max_nodes, len(topics))
            ]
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
    if vectors is not None:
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


def _link(retriever: Retriever, texts: Sequence[str | None], *, short_answers: bool) -> list[_Linked]:
    """A question comes again with each of its choices, and is linked once."""
    distinct = list({text for text in texts if text})
    found = retriever.linker.link(distinct, short_answers=short_answers) if distinct else []
    by_text: dict[str | None, _Linked] = {
        text: _choose(retriever, linked, is_answer=short_answers)
        for text, linked in zip(distinct, found, strict=True)
    }
    return [by_text.get(text, _Linked([], [])) for text in texts]


def _choose(retriever: Retriever, linked: LinkedText, *, is_answer: bool) -> _Linked:
    mentions = (
        [[Topic(words, each) for each in candidates] for words, candidates in linked.mentions]
        if is_answer
        else retriever.topics(linked)
    )
    least = min(max((each[0].candidate.evidence for each in mentions), default=0), _LEAST_EVIDENCE)
    kept, passage = [], linked.passage
    for each in mentions:
        words, best = each[0]
        gap = _SURNAME_GAP if len(words) == 1 and passage.ranks[words[0]] < 0 else _NAMESAKE_GAP
        kept += [topic for topic in each if topic.candidate.evidence >= max(least, best.evidence - gap)]
    used = {at for topic in kept for at in topic.words}
    unlinked = [word for at, word in enumerate(passage.written) if passage.content[at] and at not in used]
    return _Linked([topic.candidate.entity for topic in kept], unlinked)


def _topics(
    retriever: Retriever, item: SubgraphItem, indexes: Iterator[int], question: _Linked, answer: _Linked
) -> tuple[Ints, int]:
    """The item's entities, and how many are the question's. One on both sides is the answer's, as in QA-GNN."""
    names = _named(item)
    found = list(islice(indexes, len(names)))
    if -1 in found:
        raise retriever.graph.graph.entities.unknown(names[found.index(-1)], in_batch=True)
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
