"""The console and the API reference: static files, which hold no data and so need no key."""

from pathlib import Path

from fastapi import Response
from fastapi.staticfiles import StaticFiles

from service.routing import Call, router

routes = router("console")

_FILES = StaticFiles(directory=Path(__file__).parent.parent / "console")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


@routes.get("/", include_in_schema=False)
async def console(call: Call) -> Response:
    return await static_file(call, "index.html")


@routes.get("/docs", include_in_schema=False)
async def reference(call: Call) -> Response:
    return await static_file(call, "reference.html")


@routes.get("/console/{path:path}", include_in_schema=False)
async def static_file(call: Call, path: str) -> Response:
    response = await _FILES.get_response(path, call.scope)
    # Browsers must ask each time, or an upgrade would mix old modules with new ones.
    response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"})
    return response
