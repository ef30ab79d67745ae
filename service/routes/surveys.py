"""Jobs that put many questions to a snapshot."""

from asyncio import to_thread
from typing import Annotated, Any

from fastapi import Depends, Response

from kgserve.options import AnomaliesRequest, CompleteRequest, EvaluateRequest
from service.routing import Call, router
from service.schemas.common import Id, SnapshotChoice
from service.snapshot_cache import OpenSnapshot
from service.submission import JOB_RESPONSES, Plan, Submit, bind, lane_for

routes = router("surveys")

# A survey asks about each triple, which costs more than embedding it.
_COST = 5


async def _choice(snapshot: str | None = None, space: str | None = None) -> SnapshotChoice:
    return SnapshotChoice(snapshot=snapshot, space=space)


Choice = Annotated[SnapshotChoice, Depends(_choice)]


@routes.post("/kg/{id}/complete", responses=JOB_RESPONSES)
async def complete(
    call: Call, id: Id, submitter: Submit, choice: Choice, request: CompleteRequest | None = None
) -> Response:
    """Start a job that finds the best missing links of the whole graph."""
    options = (request or CompleteRequest()).model_dump()
    return await submitter.submit(lambda: _plan_survey(call, id, choice, "complete", options))


@routes.post("/kg/{id}/anomalies", responses=JOB_RESPONSES)
async def anomalies(
    call: Call, id: Id, submitter: Submit, choice: Choice, request: AnomaliesRequest | None = None
) -> Response:
    """Start a job that finds the stated links which the rest of the graph supports least."""
    options = (request or AnomaliesRequest()).model_dump()
    return await submitter.submit(lambda: _plan_survey(call, id, choice, "anomalies", options))


@routes.post("/kg/{id}/evaluate", responses=JOB_RESPONSES)
async def evaluate(
    call: Call, id: Id, submitter: Submit, choice: Choice, request: EvaluateRequest | None = None
) -> Response:
    """Start a job that measures how well unseen facts are ranked."""
    options = request or EvaluateRequest()

    async def plan() -> Plan:
        view = await _present_view(call, id, choice)
        tests = [await to_thread(call.tenant.graphs.get, options.test)] if options.test else []
        lane = lane_for(_COST * tests[0].triples + view.record.triples if tests else 0)
        graphs = [bind(view.record, view.snapshot), *map(bind, tests)]
        return Plan("evaluate", lane, graphs, {"method": options.method})

    return await submitter.submit(plan)


async def _plan_survey(
    call: Call, id: str, choice: SnapshotChoice, kind: str, options: dict[str, Any]
) -> Plan:
    view = await _present_view(call, id, choice)

    def check_names() -> None:
        graph = view.answerer.graph
        graph.relations.select(names=options["relations"])
        graph.entities.select(type=options.get("head_type"))
        graph.entities.select(type=options.get("tail_type"))

    await to_thread(check_names)
    return Plan(kind, lane_for(_COST * view.record.triples), [bind(view.record, view.snapshot)], options)


async def _present_view(call: Call, id: str, choice: SnapshotChoice) -> OpenSnapshot:
    call.gateway.catalog.forget(call.tenant, id)
    return await call.view(id, choice)
