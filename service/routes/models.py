"""Training, listing, moving and deleting models."""

from asyncio import to_thread
from collections.abc import Iterator
from functools import cache, partial
from typing import Annotated, BinaryIO

from fastapi import Query, Response

from kgserve.errors import Conflict
from kgserve.options import TrainRequest
from kgserve.store.ledger import check_match
from kgserve.store.models import taken
from kgserve.store.records import ModelRecord
from model.bundled import bundled_models
from model.morse.weights import read_card
from service.routing import Call, IfMatch, download, router
from service.schemas.common import Id, Listing
from service.schemas.graphs import Model, ModelList
from service.submission import JOB_RESPONSES, Plan, Submit, bind
from service.uploads import UPLOAD_BODY, Upload, receive_file

routes = router("models")


async def bind_model(call: Call, id: str | None) -> ModelRecord | None:
    """The stored model that a job names; None for a bundled one, which every worker has."""
    return None if id is None or id in _bundled() else await to_thread(call.tenant.models.get, id)


@routes.post("/models", responses=JOB_RESPONSES)
async def train_model(call: Call, request: TrainRequest, submitter: Submit) -> Response:
    """Start a job that meta-trains a model on source graphs."""

    def plan() -> Plan:
        _check_own(request.id)
        if call.tenant.models.find(request.id):
            raise taken(request.id)
        sources = [bind(call.tenant.graphs.get(id)) for id in dict.fromkeys(request.sources)]
        return Plan("train", "long", sources, request.model_dump(exclude_unset=True, exclude={"sources"}))

    return await submitter.submit(lambda: to_thread(plan))


@routes.get("/models")
async def list_models(call: Call, page: Annotated[Listing, Query()]) -> ModelList:
    bundled = list(_bundled().values())
    rows = slice(*(max(0, row - len(bundled)) for row in (page.rows.start, page.rows.stop)))
    stored, damaged, total = await call.gateway.run_bulk(call.tenant, call.tenant.models.page, rows)
    models = [*bundled[page.rows], *(Model(**record.describe()) for record in stored)]
    return ModelList(models=models, total=len(bundled) + total, damaged=damaged)


@routes.get("/models/{id}")
async def get_model(call: Call, id: Id, response: Response) -> Model:
    record = await bind_model(call, id)
    return _bundled()[id] if record is None else _describe(record, response)


@routes.delete("/models/{id}", status_code=204)
async def delete_model(call: Call, id: Id, if_match: IfMatch = None) -> None:
    _check_own(id)
    await call.gateway.run_bulk(
        call.tenant, call.tenant.models.delete, id, partial(_check_free, call, if_match)
    )


@routes.get("/models/{id}/weights", response_class=Response)
async def get_weights(call: Call, id: Id) -> Response:
    """The model as a safetensors file."""
    record = await bind_model(call, id)

    def open_weights() -> BinaryIO:
        if record is None:
            return bundled_models()[id].open("rb")
        with call.tenant.models.weights(record) as path:
            return path.open("rb")

    return download(_chunks(await call.gateway.run_bulk(call.tenant, open_weights)), id, "safetensors")


@routes.put("/models/{id}/weights", responses={201: {"model": Model}}, openapi_extra=UPLOAD_BODY)
async def put_weights(call: Call, id: Id, response: Response, if_match: IfMatch = None) -> Model:
    """Create a model from a safetensors file that kgserve wrote, or replace one that is not in use."""
    _check_own(id)

    def store(upload: Upload) -> ModelRecord:
        card = read_card(upload.path).model_dump(mode="json")
        return call.tenant.models.put(id, upload.path, card, partial(_check_free, call, if_match))

    async with receive_file(call) as upload:
        record = await call.gateway.run_bulk(call.tenant, store, upload)
    response.status_code = 201 if record.version == 1 else 200
    return _describe(record, response)


@cache
def _bundled() -> dict[str, Model]:
    return {
        id: Model(id=id, origin="bundled", **dict(read_card(path))) for id, path in bundled_models().items()
    }


def _check_own(id: str) -> None:
    if id in _bundled():
        raise Conflict(f"The model {id!r} is bundled, and cannot be changed. Choose another id.")


def _check_free(call: Call, if_match: str | None, current: ModelRecord | None) -> None:
    check_match(current, if_match)
    if current:
        call.tenant.check_unused(current)


def _describe(record: ModelRecord, response: Response) -> Model:
    response.headers["ETag"] = record.etag
    return Model(**record.describe())


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")
