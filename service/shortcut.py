"""A short cut for `GET /kg/{id}/predict`: FastAPI's routing and parsing take as long as the prediction."""

import re
from typing import Any
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from kgserve.errors import KgserveError
from kgserve.ids import ID
from service.errors import error_response
from service.routes.predictions import predict
from service.routing import Call
from service.schemas.questions import PredictQuery

_PATH = re.compile(f"/kg/({ID.pattern})/predict")


class PredictShortcut:
    """Calls the route's own function. A request that does not parse goes the long way, to get its message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("method") == "GET" and _PATH.fullmatch(scope["path"])
        if not path or (query := _parse(scope["query_string"])) is None:
            return await self._app(scope, receive, send)
        scope["route_name"] = "GET /kg/{id}/predict"
        call = Call(scope, receive)
        call.begin(writes=False)
        try:
            response = await predict(call, path[1], query)
        except KgserveError as error:
            response = error_response(error)
        return await response(scope, receive, send)


def _parse(query_string: bytes) -> PredictQuery | None:
    fields: dict[str, Any] = {}
    for name, value in parse_qsl(query_string.decode("latin-1"), keep_blank_values=True):
        if name in ("candidate", "candidates"):
            fields.setdefault("candidate", []).append(value)
        else:
            fields[name] = value
    try:
        return PredictQuery.model_validate(fields)
    except ValidationError:
        return None
