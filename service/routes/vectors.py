"""The vectors of entities and relations."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import Query, Response

from kgserve.arrays import Floats
from kgserve.errors import InvalidInput
from kgserve.files import write_vectors
from kgserve.names import Names
from kgserve.packing import pack
from service.limits import LIMITS
from service.routing import Call, as_text, download, json_reply, provenance_headers, router
from service.schemas.common import DEFAULT_PAGE, Id
from service.schemas.questions import VectorsFormat, VectorsQuery, VectorsReply, VectorsRequest
from service.snapshot_cache import OpenSnapshot

routes = router("answers", only_asks=True)


@routes.get("/kg/{id}/embeddings", response_model=VectorsReply)
async def get_vectors(call: Call, id: Id, query: Annotated[VectorsQuery, Query()]) -> Response:
    """The vectors of the named entities or relations, or of all."""
    return await call.gateway.run_bulk(call.tenant, _export, await call.view(id, query), query)


@routes.post("/kg/{id}/embeddings", response_model=VectorsReply)
async def post_vectors(
    call: Call, id: Id, request: VectorsRequest, choice: Annotated[VectorsFormat, Query()]
) -> Response:
    """The vectors of more names than fit in an address, in their order."""
    query = VectorsQuery(**dict(choice), entity=request.entities, relation=request.relations)
    return await get_vectors(call, id, query)


def _export(view: OpenSnapshot, query: VectorsQuery) -> Response:
    graph, served = view.answerer.graph.graph, view.answerer.vectors
    wanted = {"entities": query.entity, "relations": query.relation}
    kind = query.kind or ("relations" if query.entity is None and query.relation is not None else "entities")
    other = "relations" if kind == "entities" else "entities"
    if query.format != "npz" and wanted[other] is not None:
        raise InvalidInput(f"One reply in {query.format} holds entities or relations; npz holds both.")
    tables = {
        "entities": _choose(graph.entities, served.entities, query.entity),
        "relations": _choose(graph.relations, served.relations, query.relation),
    }
    names, vectors = tables[kind]
    limit = query.limit or (DEFAULT_PAGE if query.format == "json" and wanted[kind] is None else len(names))
    page = tables[kind] = names.slice(query.offset, limit), vectors[query.offset : query.offset + limit]
    about: dict[str, Any] = view.provenance | {"model": view.snapshot.model, "dim": vectors.shape[1]}
    if query.format == "json":
        _check_size(page[1].size)
        listed = {"total": len(names), kind: page[0].to_list(), "vectors": np.ascontiguousarray(page[1])}
        return json_reply(about | listed)
    headers = provenance_headers(about)
    if query.format == "safetensors":
        _check_size(page[1].size)
        content = pack(about | {"total": len(names), kind: page[0].to_list()}, {"vectors": page[1]})
        return Response(content, headers=headers, media_type="application/octet-stream")
    metadata = {name: as_text(value) for name, value in about.items()}
    first = tables["entities"] if query.format == "npz" else page
    chunks = write_vectors(*first, *tables["relations"], query.format, metadata)
    return download(chunks, f"{view.record.id}-{view.snapshot.id}", query.format, headers)


def _choose(names: Names, vectors: Floats, wanted: Sequence[str] | None) -> tuple[pl.Series, Floats]:
    if wanted is None:
        return names.series, vectors
    _check_size(len(wanted) * vectors.shape[1])
    return pl.Series(wanted, dtype=pl.String), vectors[names.index_all(wanted)]


def _check_size(numbers: int) -> None:
    if numbers > LIMITS.max_chosen_numbers:
        raise InvalidInput(
            f"The reply would hold {numbers:,} numbers, and the limit is {LIMITS.max_chosen_numbers:,}. "
            "Ask for fewer, or for all with format=npz."
        )
