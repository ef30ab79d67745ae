"""Questions in words, and teaching a graph how its users put them."""

from asyncio import to_thread
from typing import Annotated

from fastapi import APIRouter, Query, Response

from kgserve.examples import TeachRequest, WordedQuestion
from kgserve.replies.asking import AskedOfGraph
from kgserve.store.lessons import remove_lessons
from model.retrieval.asking.asker import Asker
from service.asking import ask, ask_each
from service.open_graphs import open_graph, open_lessons
from service.routing import Call, IfMatch, json_reply, router
from service.schemas.asking import AskedBatch, AskRequest
from service.schemas.common import Id, SnapshotChoice
from service.submission import JOB_RESPONSES, Plan, Submit, bind, lane_for

_asking, _teaching = router("answers", only_asks=True), router("answers")

# In the time of embedding one triple: learning from an example, and indexing a triple.
_EXAMPLE_COST, _TRIPLE_COST = 20, 0.05


@_asking.post("/kg/{id}/ask", response_model=AskedOfGraph | AskedBatch)
async def ask_in_words(
    call: Call, id: Id, request: AskRequest, choice: Annotated[SnapshotChoice, Query()]
) -> Response:
    """A question's topics, its answers, and the facts for a prompt. Once embedded, a graph predicts missing links."""
    view = await open_graph(call, id, choice)
    asker = Asker(
        view.retriever,
        view.answerer.predictor if view.answerer else None,
        await open_lessons(call, view.record),
    )
    if request.question is None:
        return await call.answer_each(view.provenance, ask_each(asker, request.questions or [], request))
    question = WordedQuestion(question=request.question, entities=request.entities)
    return await call.gateway.run_quick(lambda: json_reply(view.provenance | ask(asker, question, request)))


@_teaching.post("/kg/{id}/teach", responses=JOB_RESPONSES)
async def teach(call: Call, id: Id, request: TeachRequest, submitter: Submit) -> Response:
    """Start a job that learns the wording of questions from their answers, in place of what was learnt before."""

    async def plan() -> Plan:
        graph = await to_thread(call.tenant.graphs.get, id)
        lane = lane_for(_EXAMPLE_COST * len(request.examples) + _TRIPLE_COST * graph.triples)
        return Plan("teach", lane, [bind(graph)], request.model_dump(exclude_none=True))

    return await submitter.submit(plan)


@_teaching.delete("/kg/{id}/teach", status_code=204)
async def forget(call: Call, id: Id, if_match: IfMatch = None) -> None:
    """Remove what the graph was taught."""
    with call.gateway.catalog.writing(call.tenant, id):
        await call.gateway.run_bulk(call.tenant, remove_lessons, call.tenant.graphs, id, if_match=if_match)


routes = APIRouter(routes=[*_asking.routes, *_teaching.routes])
