"""Questions about links and neighbours."""

from typing import Annotated

from fastapi import Query, Response

from kgserve.errors import InvalidInput
from service.limits import LIMITS
from service.routing import Call, json_reply, router
from service.schemas.common import Id, SnapshotChoice
from service.schemas.questions import (
    BatchPredictions,
    PredictBatch,
    Predictions,
    PredictQuery,
    ScoreRequest,
    Scores,
)

routes = router("answers", only_asks=True)


@routes.get("/kg/{id}/predict", response_model=Predictions)
async def predict(call: Call, id: Id, query: Annotated[PredictQuery, Query()]) -> Response:
    """Give two of head, relation and tail, and get the best candidates for the third."""
    view = await call.view(id, query)

    def answer() -> Response:
        return json_reply(view.provenance | {"predictions": view.answerer.predict(query, query)})

    return await call.gateway.run_quick(answer)


@routes.post("/kg/{id}/predict", response_model=BatchPredictions)
async def predict_batch(
    call: Call, id: Id, batch: PredictBatch, choice: Annotated[SnapshotChoice, Query()]
) -> Response:
    """Many questions to one snapshot. A bad one gets an error in its place."""
    if batch.explain and (links := batch.k * len(batch.queries)) > LIMITS.max_explained_links:
        raise InvalidInput(
            f"With explain, k times the queries is at most {LIMITS.max_explained_links:,}, not {links:,}."
        )
    view = await call.view(id, choice)
    return await call.answer_each(view.provenance, view.answerer.predict_each(batch.queries, batch))


@routes.post("/kg/{id}/score", response_model=Scores)
async def score(
    call: Call, id: Id, request: ScoreRequest, choice: Annotated[SnapshotChoice, Query()]
) -> Response:
    """Check claims, in order. One with an unknown name gets an error in its place."""
    view = await call.view(id, choice)

    def answer() -> Response:
        results = view.answerer.score(request.triples, method=request.method, explain=request.explain)
        return json_reply(view.provenance | {"results": results})

    return await call.gateway.run_bulk(call.tenant, answer)
