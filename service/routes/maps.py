"""A 2-D map of a graph's vectors."""

from typing import Annotated

import numpy as np
from fastapi import Query, Response
from pydantic import Field

from kgserve.arrays import Floats, Ints
from kgserve.links import Row
from kgserve.replies.browsing import Point
from service.answers import Answerer
from service.routing import Call, json_reply, router
from service.schemas.common import Id, Provenance, SnapshotChoice

routes = router("answers", only_asks=True)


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
    vectors, names = view.answerer.vectors, view.answerer.graph.entities.names

    def answer() -> Response:
        wanted = None if query.entity is None else names.index(query.entity)
        layout = view.answerer.layout
        entities, places = layout if wanted is None else layout.including(wanted, vectors)
        return json_reply(
            view.provenance | {"points": _describe(view.answerer, entities, places), "total": len(names)}
        )

    return await call.gateway.run_bulk(call.tenant, answer)


def _describe(answerer: Answerer, entities: Ints, places: Floats) -> list[Row]:
    adjacency, labels, relations = (
        answerer.predictor.index.adjacency,
        answerer.graph.entities,
        answerer.graph.relations,
    )
    roles = np.array([adjacency.main_role(entity) for entity in entities.tolist()])
    edges = [adjacency.group_start[adjacency.node_start[end]] for end in (entities, entities + 1)]
    main = roles.clip(min=0) >> 1
    shown = zip(roles, relations.names.take(main), relations.take(main), strict=True)
    x, y = places.astype(float).round(4).T.tolist()
    columns = {
        "entity": labels.names.take(entities),
        "label": labels.take(entities),
        "types": labels.types_of(entities),
        "x": x,
        "y": y,
        "facts": (edges[1] - edges[0]).tolist(),
        "role": [
            f"{'tail' if role & 1 else 'head'} of {label or name}" if role >= 0 else "no fact"
            for role, name, label in shown
        ],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
