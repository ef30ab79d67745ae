"""Subgraphs and multi-hop queries, for question answering."""

from typing import Annotated

from fastapi import Query, Response

from kgserve.packing import pack
from service.open_graphs import open_graph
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
    """For each item, its entities and those that bridge them, or lie around them. A bad one gets an error."""
    view = await open_graph(call, id, choice, needs_snapshot=request.vectors)

    def answer() -> Response:
        vectors = view.answerer.vectors.entities if view.answerer and request.vectors else None
        batch, about = retrieve(view.retriever, request, vectors), view.provenance
        if choice.format == "json":
            return json_reply(about | batch.as_json())
        given = {name: value for name, value in about.items() if value is not None}
        content = batch.as_npz(given) if choice.format == "npz" else pack(about | batch.fields, batch.arrays)
        return download([content], f"{id}-subgraphs", choice.format, provenance_headers(given))

    return await call.gateway.run_bulk(call.tenant, answer)


@routes.post("/kg/{id}/query", response_model=QueryAnswers)
async def query(
    call: Call, id: Id, request: QueryRequest, choice: Annotated[SnapshotChoice, Query()]
) -> Response:
    """The entities at the end of all the paths: proven ones first, and then predicted ones."""
    view = await call.view(id, choice)
    if not request.paths:
        return await call.answer_each(view.provenance, query_each(view.answerer, request))
    answers = await call.gateway.run_bulk(call.tenant, query_one, view.answerer, request.paths, request)
    return json_reply(view.provenance | answers)
