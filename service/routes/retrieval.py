"""Subgraphs and multi-hop queries, for question answering."""

from typing import Annotated

import orjson
from fastapi import Query, Response

from kgserve.packing import pack
from service.queries import query_each, query_one
from service.routing import Call, download, json_reply, provenance_headers, router
from service.schemas.common import Id, SnapshotChoice
from service.schemas.retrieval import QueryAnswers, QueryRequest, SubgraphFormat, SubgraphRequest, Subgraphs
from service.subgraphs import retrieve

routes = router("answers", only_asks=True)


@routes.post("/kg/{id}/subgraphs", response_model=Subgraphs)
async def subgraphs(
    call: Call, id: Id, request: SubgraphRequest, choice: Annotated[SubgraphFormat, Query()]
) -> Response:
    """For each item, its question and answer entities and those that bridge them. A bad one gets an error."""
    view = await call.view(id, choice)

    def answer() -> Response:
        batch, about = retrieve(view.answerer, request), view.provenance
        if choice.format == "json":
            return json_reply(about | batch.as_json())
        content = batch.as_npz(about) if choice.format == "npz" else pack(about | batch.fields, batch.arrays)
        return download([content], f"{id}-subgraphs", choice.format, provenance_headers(about))

    return await call.gateway.run_bulk(call.tenant, answer)


@routes.post("/kg/{id}/query", response_model=QueryAnswers)
async def query(
    call: Call, id: Id, request: QueryRequest, choice: Annotated[SnapshotChoice, Query()]
) -> Response:
    """The entities at the end of all the paths: proven ones first, and then predicted ones."""
    view = await call.view(id, choice)

    def answer() -> Response:
        if request.paths:
            return json_reply(view.provenance | query_one(view.answerer, request.paths, request))
        results = [orjson.Fragment(orjson.dumps(each)) for each in query_each(view.answerer, request)]
        return json_reply(view.provenance | {"results": results})

    return await call.gateway.run_bulk(call.tenant, answer)
