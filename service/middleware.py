"""What happens around every request, as plain ASGI because `predict` cannot afford more."""

import logging
import re
import secrets
import time
from collections import Counter
from contextlib import suppress

from polars.exceptions import PanicException
from prometheus_client import Gauge, Histogram
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgserve.errors import KgserveError, Overloaded
from kgserve.logs import log
from service.access import Access
from service.errors import error_response

PUBLIC_PATHS = {"/", "/health", "/ready", "/docs", "/openapi.json"}
PUBLIC_FOLDER = "/console/"

_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
_SECONDS = Histogram(
    "kgserve_request_seconds",
    "Time to answer a request",
    ["route", "status"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
_IN_FLIGHT = Gauge("kgserve_requests_in_flight", "Requests being answered")


class Envelope:
    """Gives a request its id, a log line and a measurement, and refuses foreign hosts and origins."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        headers: dict[bytes, bytes] = dict(scope["headers"])
        offered = headers.get(b"x-request-id", b"")
        request_id = scope["request_id"] = (
            offered.decode() if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        )

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = ((b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff"))
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            origin = headers[b"origin"].decode("latin-1") if b"origin" in headers else None
            self._access.check_source(headers.get(b"host", b"").decode("latin-1"), origin)
            with suppress(ClientDisconnect):
                await self._app(scope, receive, send_marked)
        except (Exception, PanicException) as error:
            if status or not isinstance(error, KgserveError):
                log("request raised", level=logging.ERROR, exc_info=True, request_id=request_id)
                error = KgserveError(f"The server failed. Its log has the details, under {request_id}.")
            # A reply that has begun is cut off, so that the client cannot take it for whole.
            if not status:
                await error_response(error)(scope, receive, send_marked)
        finally:
            seconds, method = time.perf_counter() - started, scope["method"]
            _SECONDS.labels(scope.get("route_name", "other"), status).observe(seconds)
            caller = scope.get("caller")
            log(
                "request",
                level=logging.DEBUG if scope["path"] in ("/health", "/ready") else logging.INFO,
                method=method,
                path=scope["path"],
                status=status,
                ms=round(seconds * 1000, 2),
                tenant=caller and caller.tenant,
                request_id=request_id,
            )


class Admission:
    """Finds the caller behind a key, and bounds each tenant's requests in flight."""

    def __init__(self, app: ASGIApp, access: Access, limit: int) -> None:
        self._app = app
        self._access = access
        self._limit = limit
        self._in_flight: Counter[str] = Counter()
        _IN_FLIGHT.set_function(lambda: sum(list(self._in_flight.values())))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] != "http"
            or scope["path"] in PUBLIC_PATHS
            or scope["path"].startswith(PUBLIC_FOLDER)
        ):
            return await self._app(scope, receive, send)
        try:
            caller = scope["caller"] = self._access.identify(
                dict(scope["headers"]).get(b"authorization", b"")
            )
            if self._in_flight[caller.tenant] >= self._limit:
                raise Overloaded(
                    f"{self._limit} of your requests are in flight already (max_tenant_requests)."
                )
        except KgserveError as error:
            return await error_response(error)(scope, receive, send)
        self._in_flight[caller.tenant] += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight[caller.tenant] -= 1
