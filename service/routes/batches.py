"""Embedding many small graphs at once, with nothing stored."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Annotated

from fastapi import Query, Response
from starlette.requests import ClientDisconnect

from kgserve.batch_calls import batch_answer, offer_batch
from kgserve.errors import Overloaded, Problem, Unavailable
from kgserve.packing import pack, pack_npz, unpack
from model.bundled import bundled_models
from model.graph.hashing import hash_names
from model.morse.weights import read_card
from service.batches import GraphBatch
from service.limits import LIMITS
from service.routes.models import bind_model
from service.routing import Call, json_reply, provenance_headers, router
from service.schemas.batches import BatchOptions, BatchRequest, BatchVectors
from service.schemas.common import check_size

routes = router("answers", only_asks=True)

_POLL_SECONDS = 1.0
_NO_WORKER_SECONDS = 5


@routes.post("/embed", response_model=BatchVectors)
async def embed_graphs(
    call: Call, request: BatchRequest, options: Annotated[BatchOptions, Query()]
) -> Response:
    """The vectors of many small graphs, by a model's forward pass. A bad graph gets an error in its place."""
    gateway, tenant = call.gateway, call.tenant

    def prepare() -> tuple[GraphBatch, bytes]:
        batch = GraphBatch.of(request.graphs, gateway.settings)
        request.graphs.clear()  # The lists are many times the size of the arrays, and need not wait.
        dim = record.card["dim"] if record else _bundled_dim(request.model)
        check_size(
            len(batch.node_entity) * dim,
            LIMITS.max_chosen_numbers,
            "numbers in its reply",
            "max_chosen_numbers",
        )
        model = {"tenant": tenant.name, "model": request.model, "record": record and record.model_dump_json()}
        hashes = hash_names(batch.entities)[batch.node_entity]
        arrays = {"triples": batch.triples, "entity_hashes": hashes, "node_start": batch.node_start}
        return batch, pack(model | {"relations": batch.relations.to_list()}, arrays)

    with _admitted(call):
        record = await bind_model(call, request.model)
        batch, work = await gateway.run_bulk(tenant, prepare)
        answer = await _compute(call, work, options.wait)
        return await gateway.run_bulk(tenant, _reply, batch, answer, request.model, options.format)


@contextmanager
def _admitted(call: Call) -> Iterator[None]:
    batches, tenant = call.gateway.batches, call.tenant.name
    if batches[tenant] >= LIMITS.max_tenant_batches:
        raise Overloaded(
            f"{LIMITS.max_tenant_batches} of your batches are in flight already (max_tenant_batches)."
        )
    batches[tenant] += 1
    try:
        yield
    finally:
        batches[tenant] -= 1


@cache
def _bundled_dim(model: str) -> int:
    return read_card(bundled_models()[model]).dim


async def _compute(call: Call, work: bytes, seconds: float) -> bytes:
    queue, began = call.gateway.queue, time.monotonic()
    async with offer_batch(queue, work, seconds) as (id, ended):
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(began + seconds - time.monotonic(), _POLL_SECONDS))
            ended.clear()
            if answer := await batch_answer(queue, id):
                return answer
            if await call.is_disconnected():
                raise ClientDisconnect
            waited = time.monotonic() - began
            # Without Redis, the server's own worker is sure to come.
            patience = _NO_WORKER_SECONDS if call.gateway.settings.redis else seconds
            if call.gateway.closing or (waited >= min(seconds, patience) and not await queue.devices()):
                raise Unavailable("No worker is running, or the server is starting or stopping.")
            if waited >= seconds:
                raise Overloaded(f"The workers were too busy to embed the batch within {seconds:g} s (wait).")


def _reply(batch: GraphBatch, answer: bytes, model: str, format: str) -> Response:
    fields, computed = unpack(answer)
    if "error" in fields:
        raise Problem(**fields["error"]).as_error()
    vectors, coverage = computed["vectors"], batch.coverage(computed["known"])
    about = {"model": model, "space": fields["space"], "dim": vectors.shape[1]}
    if format == "json":
        return json_reply(about | {"results": batch.as_rows(vectors, coverage)})
    arrays = {"vectors": vectors, "relation_coverage": coverage}
    arrays |= {"node_entity": batch.node_entity, "node_start": batch.node_start}
    entities = batch.entities.to_list()
    if format == "safetensors":
        content = pack(about | {"entities": entities, "errors": batch.errors}, arrays)
    else:
        messages = [error["message"] if error else "" for error in batch.errors]
        content = pack_npz(about, {"entities": entities, "errors": messages}, arrays)
    return Response(content, headers=provenance_headers(about), media_type="application/octet-stream")
