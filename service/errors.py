"""From any failure to its status and the one shape of an error reply."""

from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from kgserve import errors
from kgserve.errors import KgserveError, Problem

_STATUS: dict[type[KgserveError], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Damaged: 409,
    errors.Gone: 410,
    errors.PreconditionFailed: 412,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}


class ErrorReply(BaseModel):
    error: Problem


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorReply, "description": "An error"} for status in ("4XX", "5XX")
}


def error_response(error: KgserveError) -> Response:
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)
    return _response(status, Problem.of(error), _HEADERS.get(status))


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(KgserveError)
    async def refused(request: Request, error: KgserveError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return error_response(errors.InvalidInput(" ".join(map(_describe, error.errors()[:5]))))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code not in (404, 405):
            return error_response(errors.InvalidInput(error.detail))
        code = errors.NotFound.code if error.status_code == 404 else "method_not_allowed"
        message = f"There is no route {request.method} {request.scope['path'][:200]}. /docs lists them."
        return _response(error.status_code, Problem(code=code, message=message), error.headers)


def _response(status: int, problem: Problem, headers: Any) -> Response:
    return Response(orjson.dumps({"error": problem.model_dump()}), status, headers, "application/json")


def _describe(issue: dict[str, Any]) -> str:
    if issue["type"] == "json_invalid":
        return f"The body is not JSON: {issue['ctx']['error']}, at character {issue['loc'][1]}."
    place = ".".join(map(str, issue["loc"][1:] or issue["loc"]))
    value = issue.get("input")
    found = f", not {repr(value)[:80]}" if isinstance(value, str | int | float) else ""
    if issue["type"] == "extra_forbidden":
        return f"{place[:200]}: There is no such option."
    return f"{place}: {issue['msg']}{found}."
