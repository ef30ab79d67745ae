"""Looking closer: at a file before it is read, at given names and triples, and at each relation's quality."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import Query
from pydantic import BaseModel, Field

from kgserve.files.preview import FilePreview, preview_file
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import Labels
from kgserve.replies.browsing import Relation
from kgserve.replies.graphs import DescribedEntity
from kgserve.replies.models import Metrics
from service.open_graphs import open_graph
from service.routing import Call, router
from service.schemas.common import Id, Provenance, SnapshotChoice, Strict, Triple
from service.schemas.graphs import FileOptions
from service.uploads import UPLOAD_BODY, receive_file

routes = router("graphs", only_asks=True)

_MOST_LOOKED_UP = 1000


class LookupRequest(Strict):
    entities: list[str] = Field(default=[], max_length=_MOST_LOOKED_UP, fail_fast=True)
    relations: list[str] = Field(default=[], max_length=_MOST_LOOKED_UP, fail_fast=True)
    triples: list[Triple] = Field(default=[], max_length=_MOST_LOOKED_UP, fail_fast=True)


class FoundEntity(DescribedEntity):
    shares_label: bool = Field(description="Another entity has the same label.")


class FoundRelation(Relation):
    description: str | None
    shares_label: bool


class Lookup(BaseModel):
    version: int
    entities: list[FoundEntity] = Field(description="Those that the graph has.")
    relations: list[FoundRelation]
    stated: list[bool] = Field(description="For each triple, whether the graph states it.")


class RelationQuality(FoundRelation):
    triples: int
    metrics: Metrics | None = Field(description="Null if none of its facts was hidden and asked for.")


class QualityByRelation(Provenance):
    measured_version: int | None = Field(description="After a small change it is earlier than `version`.")
    relations: list[RelationQuality]


@routes.post("/preview", openapi_extra=UPLOAD_BODY)
async def preview(call: Call, options: Annotated[FileOptions, Query()]) -> FilePreview:
    """A file's sheets and first rows, from which to choose its columns. Nothing is stored."""
    async with receive_file(call, options.filename) as upload:
        chosen: dict[str, Any] = options.model_dump() | {"filename": upload.filename}
        return await call.gateway.run_bulk(
            call.tenant, preview_file, upload.path, **chosen, limits=call.gateway.settings
        )


@routes.post("/kg/{id}/lookup")
async def look_up(
    call: Call, id: Id, request: LookupRequest, choice: Annotated[SnapshotChoice, Query()]
) -> Lookup:
    """What is known of some names, and whether some triples are stated, in the present version or a snapshot."""
    view = await open_graph(call, id, choice, present=True)
    graph = view.retriever.graph

    def find() -> Lookup:
        return Lookup(
            version=view.provenance["version"],
            entities=[FoundEntity(**row) for row in _describe(graph.entities, request.entities)],
            relations=[FoundRelation(**row) for row in _describe(graph.relations, request.relations)],
            stated=_are_stated(graph.graph, request.triples),
        )

    return await call.gateway.run_bulk(call.tenant, find)


@routes.get("/kg/{id}/quality")
async def get_quality(call: Call, id: Id, choice: Annotated[SnapshotChoice, Query()]) -> QualityByRelation:
    """For every relation, how well its hidden facts were found again when the graph was embedded."""
    view = await call.view(id, choice)
    graph, measured = view.answerer.graph, view.answerer.predictor.snapshot.fit.hold_out.get("best")
    metrics = measured.per_relation if measured else {}

    def describe() -> QualityByRelation:
        rows = _describe(graph.relations, graph.relations.names.series.to_list())
        counts = np.bincount(graph.graph.triples[:, 1], minlength=len(rows)).tolist()
        return QualityByRelation(
            **view.provenance,
            measured_version=view.snapshot.summary["quality"].get("version"),
            relations=[
                RelationQuality(**row, triples=count, metrics=metrics.get(row["relation"]))
                for row, count in zip(rows, counts, strict=True)
            ],
        )

    return await call.gateway.run_bulk(call.tenant, describe)


def _describe(labels: Labels, names: list[str]) -> list[dict[str, Any]]:
    """Names that the graph lacks are left out."""
    indexes = labels.names.find_all(dict.fromkeys(names))
    indexes = indexes[indexes >= 0]
    shared = set()
    if labels.labels is not None:
        alike = labels.labels.filter(labels.labels.is_in(labels.labels.gather(indexes).implode()))
        shared = set(alike.filter(alike.is_duplicated()))
    return [
        {labels.names.kind: name, **known, "shares_label": known["label"] in shared}
        for name, known in zip(labels.names.take(indexes), labels.describe(indexes), strict=True)
    ]


def _are_stated(graph: Graph, triples: list[Triple]) -> list[bool]:
    asked = graph.find_triples(pl.DataFrame(triples, dict.fromkeys(COLUMNS, pl.String), orient="row"))
    near = graph.triples[np.isin(graph.triples[:, 0], asked[:, ::2])]
    near = near[np.isin(near[:, 2], asked[:, ::2])]
    mirrors = near[np.isin(near[:, 1], graph.relations.find_all(graph.symmetric)), ::-1]
    stated = set(map(tuple, np.concatenate([near, mirrors]).tolist()))
    return [tuple(triple) in stated for triple in asked.tolist()]
