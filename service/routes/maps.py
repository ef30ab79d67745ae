"""A 2-D map of a graph's vectors."""

from typing import Annotated
from weakref import WeakKeyDictionary

import numpy as np
from fastapi import Query, Response
from pydantic import Field

from kgserve.arrays import Floats, Ints
from kgserve.links import Row
from kgserve.replies.browsing import Point
from model.predictor import Predictor
from model.projection import project
from service.answers import Answerer
from service.routing import Call, json_reply, router
from service.schemas.common import Id, Provenance, SnapshotChoice

routes = router("answers", only_asks=True)

MAPPED_ENTITIES = 2000
# A layout lasts as long as its snapshot is open.
_LAYOUTS: WeakKeyDictionary[Predictor, tuple[Ints, Floats]] = WeakKeyDictionary()


class MapQuery(SnapshotChoice):
    entity: str | None = Field(
        default=None, description="Add this entity if the map lacks it, where the most similar one lies."
    )


class Map(Provenance):
    points: list[Point] = Field(description="The best connected first.")
    total: int = Field(description="The graph's entities.")


@routes.get("/kg/{id}/map", response_model=Map)
async def get_map(call: Call, id: Id, query: Annotated[MapQuery, Query()]) -> Response:
    """The 2,000 best-connected entities in a plane, those with similar vectors close together."""
    view = await call.view(id, query)
    predictor, names = view.answerer.predictor, view.answerer.graph.entities.names

    def answer() -> Response:
        wanted = None if query.entity is None else names.index(query.entity)
        entities, places = _layout(predictor)
        if wanted is not None and wanted not in entities:
            nearest = predictor.similar(wanted, k=1, allowed=np.sort(entities))[0][0]
            entities, places = np.append(entities, wanted), np.vstack([places, places[entities == nearest]])
        return json_reply(
            view.provenance | {"points": _describe(view.answerer, entities, places), "total": len(names)}
        )

    return await call.gateway.in_turn(call.tenant, answer)


def _layout(predictor: Predictor) -> tuple[Ints, Floats]:
    if predictor not in _LAYOUTS:
        entities = np.argsort(-predictor.index.adjacency.degrees(), kind="stable")[:MAPPED_ENTITIES].copy()
        _LAYOUTS[predictor] = entities, project(predictor.vectors[entities])
    return _LAYOUTS[predictor]


def _describe(answerer: Answerer, entities: Ints, places: Floats) -> list[Row]:
    adjacency, labels, relations = (
        answerer.predictor.index.adjacency,
        answerer.graph.entities,
        answerer.graph.relations,
    )
    facts, roles = [], np.empty(len(entities), np.int32)
    for row, entity in enumerate(entities):
        first, last = adjacency.node_start[entity : entity + 2]
        sizes = np.diff(adjacency.group_start[first : last + 1])
        facts.append(int(sizes.sum()))
        roles[row] = adjacency.role[first + sizes.argmax()]
    shown = zip(roles, relations.names.take(roles >> 1), relations.take(roles >> 1), strict=True)
    x, y = places.astype(float).round(4).T.tolist()
    columns = {
        "entity": labels.names.take(entities),
        "label": labels.take(entities),
        "types": labels.types_of(entities),
        "x": x,
        "y": y,
        "facts": facts,
        "role": [f"{'tail' if role & 1 else 'head'} of {label or name}" for role, name, label in shown],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
