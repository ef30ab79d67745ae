"""Subgraphs and multi-hop queries, for question answering."""

from typing import Annotated

from fastapi import Query, Response

from kgserve.packing import pack
from service.routing import Call, download, json_reply, router
from service.schemas.common import Id
from service.schemas.retrieval import SubgraphFormat, SubgraphRequest, Subgraphs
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
        headers = {f"X-KG-{name.title()}": str(value).lower() for name, value in about.items()}
        return download([content], f"{id}-subgraphs", choice.format, headers)

    return await call.gateway.in_turn(call.tenant, answer)
