"""What routes are built from: `router()`, the `Call` that they receive, and replies."""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, ClassVar

import orjson
from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header

from kgserve.errors import Forbidden, TooLarge
from kgserve.files import MEDIA_TYPES
from kgserve.pacing import checkpoint
from kgserve.store import Tenant
from kgserve.store.integrity import checksum
from kgserve.store.ledger import WRITE_MARK
from service.gateway import TICKET, Gateway
from service.schemas.common import SnapshotChoice
from service.snapshot_cache import OpenSnapshot
from service.turns import Ticket

_CHUNK_BYTES = 2 * 2**20

IfMatch = Annotated[str | None, Header(description="Write only if the ETag or version is one of these.")]


class Call(Request):
    """A request, with the gateway that received it and its caller's part of the store."""

    size_limit = "max_upload_bytes"
    _digest: "hashlib._Hash | None" = None

    @property
    def gateway(self) -> Gateway:
        gateway: Gateway = self.app.state.gateway
        return gateway

    @cached_property
    def tenant(self) -> Tenant:
        return self.gateway.tenant(self.scope["caller"].tenant)

    async def view(self, id: str, choice: SnapshotChoice) -> OpenSnapshot:
        return await self.gateway.snapshots.get(self.tenant, id, snapshot=choice.snapshot, space=choice.space)

    def begin(self, *, writes: bool) -> None:
        """From here on, the work of a request that only asks is paced, and stops when its caller leaves."""
        caller, seconds = self.scope.get("caller"), self.gateway.settings.max_answer_seconds
        TICKET.set(Ticket(caller.tenant, self.receive, seconds) if caller and not writes else None)

    async def answer_each(self, fields: Mapping[str, Any], results: Iterator[Any]) -> Response:
        """A batch's reply: `fields`, and `results` as they are computed. A long one is streamed, and never held."""
        ticket, ended = TICKET.get(), False
        assert ticket is not None

        def next_chunk(opening: bytes, comma: bytes) -> bytes:
            nonlocal ended
            chunk = bytearray(opening)
            for result in results:
                chunk += comma + orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY)
                comma = b","
                if len(chunk) >= _CHUNK_BYTES:
                    return bytes(chunk)
                checkpoint()
            ended = True
            return bytes(chunk + b"]}")

        async def chunks(first: bytes) -> AsyncGenerator[bytes, None]:
            TICKET.set(ticket)
            yield first
            while not ended:
                yield await self.gateway.run_bulk(self.tenant, next_chunk, b"", b",")

        opening = orjson.dumps({**fields, "results": []}).removesuffix(b"]}")
        first = await self.gateway.run_bulk(self.tenant, next_chunk, opening, b"")
        ticket.replying = True
        if ended:
            return Response(first, media_type="application/json")
        return StreamingResponse(chunks(first), media_type="application/json")

    @contextmanager
    def acting_once(self) -> Iterator[None]:
        """Have the store pass over a repeat of this PUT, PATCH or DELETE with the same key and body."""
        key = self.headers.get("idempotency-key")
        if key is None or self.method in ("GET", "POST"):
            yield
            return
        request = key, self.method, self.scope["path"], self.scope["query_string"]
        digest = self._digest = hashlib.sha256(ascii(request).encode())
        token = WRITE_MARK.set(lambda: f"{digest.hexdigest()[:24]}.{checksum(key.encode())}")
        try:
            yield
        finally:
            WRITE_MARK.reset(token)

    async def stream(self) -> AsyncGenerator[bytes, None]:
        limit = getattr(self.gateway.settings, self.size_limit)
        refusal = TooLarge(f"The body is too large: the limit is {limit:,} bytes ({self.size_limit}).")
        if int(self.headers.get("content-length", 0)) > limit:
            raise refusal
        # A form's boundary is drawn anew for a repeat, so it is left out of the digest, even where chunks split it.
        boundary = parse_options_header(self.headers.get("content-type"))[1].get(b"boundary", b"")
        received, held = 0, b""
        async for chunk in super().stream():
            received += len(chunk)
            if received > limit:
                raise refusal
            if self._digest:
                held = (held + chunk).replace(boundary, b"") if boundary else chunk
                # The last chunk is empty.
                settled = max(0, len(held) - len(boundary)) if chunk else len(held)
                self._digest.update(held[:settled])
                held = held[settled:]
            yield chunk

    async def json(self) -> Any:
        return orjson.loads(await self.body())


class Route(APIRoute):
    """Anything but GET needs a key that may write."""

    only_asks: ClassVar[bool] = False

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        name = f"{min(self.methods or ())} {self.path}"
        writes = not self.only_asks and "GET" not in (self.methods or ())

        async def handle_call(request: Request) -> Response:
            scope = request.scope
            scope["route_name"] = name
            if writes and scope["caller"].read_only:
                raise Forbidden(f"This key is read-only, and {name} writes.")
            if self.body_field:
                # A body is JSON whatever it claims, as `curl -d` calls it a form.
                headers = [header for header in scope["headers"] if header[0] != b"content-type"]
                scope["headers"] = [*headers, (b"content-type", b"application/json")]
            call = Call(scope, request.receive)
            call.begin(writes=writes)
            with call.acting_once():
                if self.body_field:
                    call.size_limit = "max_json_bytes"
                    await call.body()
                return await handle(call)

        return handle_call


class QuestionRoute(Route):
    """Changes nothing, so a read-only key may POST to it."""

    only_asks = True


def router(tag: str, *, only_asks: bool = False) -> APIRouter:
    return APIRouter(tags=[tag], route_class=QuestionRoute if only_asks else Route)


def json_reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """A reply that skips validation, for those that are large or frequent."""
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def provenance_headers(about: Mapping[str, Any]) -> dict[str, str]:
    """What JSON says in fields, for a file."""
    return {f"X-KG-{name.title()}": as_text(value) for name, value in about.items()}


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def download(chunks: Iterable[bytes], name: str, format: str, headers: Mapping[str, str] = {}) -> Response:
    """A file, streamed. `name` must be made of ids."""
    disposition = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    media_type = MEDIA_TYPES.get(format, "application/octet-stream")
    return StreamingResponse(chunks, headers={**disposition, **headers}, media_type=media_type)
