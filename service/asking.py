"""Questions in words, with the answers and facts in the user's names. The command line shares this."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from kgserve.errors import NotFound, Problem
from kgserve.examples import WordedQuestion
from kgserve.links import Row, describe_triples
from kgserve.names import take
from kgserve.spelling import option, spelt
from model.retrieval.asking.asker import Asker, Findings
from model.retrieval.multihop import Hop
from model.retrieval.retriever import Retriever
from service.queries import describe_answers
from service.schemas.asking import AskOptions

# Whatever could start a line, so that a name cannot pass for a fact of its own.
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def ask(asker: Asker, question: WordedQuestion, options: AskOptions, *, in_batch: bool = False) -> Row:
    retriever, entities = asker.retriever, asker.retriever.graph.entities
    given = [entities.names.index(name, in_batch=in_batch) for name in question.entities or ()] or None
    [linked] = retriever.linker.link([question.question])
    found = asker.ask(linked, given, k=options.k, max_facts=options.max_facts)
    indexes = np.array([topic.candidate.entity for topic in found.topics], np.int32)
    topics = [
        {
            "entity": name,
            "label": label,
            "mention": linked.passage.quote(words) if words else None,
            "score": link.score,
        }
        for (words, link), name, label in zip(
            found.topics, entities.names.take(indexes), entities.take(indexes), strict=True
        )
    ]
    facts = _describe_facts(retriever, found.facts)
    lines = (
        fact["text"] + ("" if fact["known"] else f" (predicted, probability {fact['probability']:.2f})")
        for fact in facts
    )
    answers = describe_answers(retriever.graph, found.answers)
    return {
        "topics": topics,
        "answers": answers,
        "facts": facts,
        "context": "\n".join(lines),
        "note": _note(asker, found),
    }


def ask_each(asker: Asker, questions: Iterable[str | WordedQuestion], options: AskOptions) -> Iterator[Row]:
    for question in questions:
        try:
            yield ask(
                asker,
                WordedQuestion(question=question) if isinstance(question, str) else question,
                options,
                in_batch=True,
            )
        except NotFound as error:
            yield {"error": Problem.of(error).model_dump()}


def _describe_facts(retriever: Retriever, facts: list[Hop]) -> list[Row]:
    triples = np.array([fact.triple for fact in facts], np.int32).reshape(-1, 3)
    kinds = (retriever.titles, retriever.relation_titles, retriever.titles)
    texts = zip(*(take(titles, triples[:, column]) for column, titles in enumerate(kinds)), strict=True)
    rows = describe_triples(retriever.graph, triples)
    for row, fact, parts in zip(rows, facts, texts, strict=True):
        row.update(known=fact.known, probability=fact.probability, text=_BREAKS.sub(" ", ", ".join(parts)))
    return rows


def _note(asker: Asker, found: Findings) -> str | None:
    if not found.topics:
        naming = spelt(option("entities"), command_line="--entity")
        return f"The question mentions no entity of the graph. Give the graph labels, or name the topic with {naming}."
    if found.lacks_link and asker.predictor is None:
        fix = spelt("Embed the graph", command_line="Ask a folder that `kgserve embed -o` wrote")
        return f"No stated facts answer the likeliest reading of the question. {fix} to have missing links predicted."
    return None
