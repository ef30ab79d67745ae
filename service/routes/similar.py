"""Similar entities."""

from typing import Annotated

from fastapi import Query, Response

from service.routing import Call, json_reply, router
from service.schemas.common import Id
from service.schemas.similar import Neighbours, SimilarChoice, SimilarOptions, SimilarQuery, SimilarRequest
from service.similar import find_similar

routes = router("answers", only_asks=True)


@routes.get("/kg/{id}/similar", response_model=Neighbours)
async def get_similar(call: Call, id: Id, query: Annotated[SimilarQuery, Query()]) -> Response:
    """The entities whose vectors are nearest to an entity's."""
    return await post_similar(call, id, SimilarRequest(entity=query.entity), query)


@routes.post("/kg/{id}/similar", response_model=Neighbours)
async def post_similar(
    call: Call, id: Id, request: SimilarRequest, choice: Annotated[SimilarChoice, Query()]
) -> Response:
    """The entities that are most like a vector, a text or an entity."""
    view = await call.view(id, choice)
    unset = SimilarOptions.model_fields.keys() - request.model_fields_set
    request = request.model_copy(update={name: getattr(choice, name) for name in unset})
    return await call.gateway.run_quick(
        lambda: json_reply(view.provenance | {"similar": find_similar(view.answerer, request)})
    )
