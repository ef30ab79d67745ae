"""What there is to ask about: a graph's relations, and those that suit one entity."""

from typing import Annotated

import numpy as np
from fastapi import Query
from pydantic import Field

from kgserve.arrays import Ints
from kgserve.labels import Labels
from kgserve.replies.browsing import Relation, SuitedQuestion
from model.predictor.suggestions import suited_directions, suited_roles
from service.routing import Call, router
from service.schemas.common import Id, Listing, Provenance, SnapshotChoice
from service.schemas.graphs import Entity

routes = router("answers", only_asks=True)

_EXAMPLES = 12


class RelationsQuery(SnapshotChoice, Listing):
    q: str = Field(default="", description="Text to find in a name or label, in any letter case.")


class Relations(Provenance):
    relations: list[Relation]
    total: int


class QuestionsQuery(SnapshotChoice, Listing):
    entity: str
    relation: str | None = Field(default=None, description="Only this one, the likelier direction first.")


class SuitedQuestions(Provenance, Entity):
    questions: list[SuitedQuestion]
    total: int


@routes.get("/kg/{id}/relations")
async def find_relations(call: Call, id: Id, query: Annotated[RelationsQuery, Query()]) -> Relations:
    """Relations whose name or label matches, the closest first."""
    view = await call.view(id, query)
    labels = view.answerer.graph.relations

    def search() -> Relations:
        found = view.answerer.retriever.search(query.q, relations=True)
        return Relations(**view.provenance, relations=_relations(labels, found[query.rows]), total=len(found))

    return await call.gateway.run_quick(search)


@routes.get("/kg/{id}/questions")
async def suggest_questions(call: Call, id: Id, query: Annotated[QuestionsQuery, Query()]) -> SuitedQuestions:
    """What to ask about an entity: relations that it lacks though entities like it have them, then its own."""
    view = await call.view(id, query)
    index, graph = view.answerer.predictor.index, view.answerer.graph

    def suggest() -> SuitedQuestions:
        node = graph.entities.names.index(query.entity)
        if query.relation is None:
            roles = suited_roles(index, node)
        else:
            roles = suited_directions(index, node, graph.relations.names.index(query.relation))
        page, questions = roles[query.rows], []
        for role, relation in zip(page.tolist(), _relations(graph.relations, page >> 1), strict=True):
            answers = index.answers(node, role)
            questions.append(
                SuitedQuestion(
                    **dict(relation),
                    asks="head" if role & 1 else "tail",
                    stated=len(answers),
                    examples=_entities(graph.entities, answers[:_EXAMPLES]),
                )
            )
        (entity,) = _entities(graph.entities, np.array([node]))
        return SuitedQuestions(**view.provenance, **dict(entity), questions=questions, total=len(roles))

    return await call.gateway.run_bulk(call.tenant, suggest)


def _relations(labels: Labels, indexes: Ints) -> list[Relation]:
    rows = zip(labels.names.take(indexes), labels.take(indexes), strict=True)
    return [Relation(relation=name, label=label) for name, label in rows]


def _entities(labels: Labels, indexes: Ints) -> list[Entity]:
    rows = zip(labels.names.take(indexes), labels.take(indexes), labels.types_of(indexes), strict=True)
    return [Entity(entity=name, label=label, types=types) for name, label, types in rows]
