"""Requests to one server: keys, retries and errors."""

import os
import random
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

import httpx
import orjson

from kgserve.errors import InvalidInput, KgserveError, Overloaded, Problem, Unavailable
from kgserve.ids import check_id
from kgserve.machine import is_loopback

Fields = Mapping[str, Any]
T = TypeVar("T")
Pool = TypeVar("Pool", httpx.Client, httpx.AsyncClient)

_CONNECT_SECONDS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10
# 502 and 504 come from a proxy whose server is away.
_TRANSIENT = {429: Overloaded, 502: Unavailable, 503: Unavailable, 504: Unavailable}
_LOST = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)


def route(template: str, *ids: str) -> str:
    """A path with ids in it. Whatever is not an id is refused, as it could lead to another route."""
    return template.format(*map(check_id, ids))


def given(fields: Fields) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encode(fields: Fields) -> bytes:
    try:
        return orjson.dumps(given(fields), _as_list, orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"The request cannot be written as JSON: {error}.") from None


def _as_list(value: Any) -> list[Any]:
    return list(value)


@dataclass
class Connection:
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    timeout: float
    retries: int
    options: Fields = field(repr=False)

    def __post_init__(self) -> None:
        if not self.url.lower().startswith(("http://", "https://")):
            raise InvalidInput(f"The address must be a URL such as http://127.0.0.1:8000, not {self.url!r}.")
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise InvalidInput("The key must be printable ASCII text.")
        self._pools: dict[Any, Any] = {}
        self._limits: dict[str, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    @property
    def address(self) -> str:
        """The URL without any password."""
        return str(httpx.URL(self.url).copy_with(userinfo=b""))

    @property
    def limits(self) -> dict[str, int]:
        self._limits = self._limits or self.get("/info")["limits"]
        return self._limits

    def get(self, path: str, **params: Any) -> Any:
        return orjson.loads(self.send("GET", path, params).content)

    def write(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] = {},
        *,
        if_match: int | str | None = None,
        **body: Any,
    ) -> Any:
        """Every attempt has the same idempotency key, so the server acts once."""
        headers = {
            "Idempotency-Key": uuid.uuid4().hex,
            "If-Match": None if if_match is None else str(if_match),
        }
        return orjson.loads(self.send(method, path, params, headers=given(headers), **body).content or "null")

    def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] = {},
        *,
        into: BinaryIO | None = None,
        **request: Any,
    ) -> httpx.Response:
        """A successful reply, after retries if need be. With `into`, its body goes to that file."""
        for failures in count():
            pause = min(_FIRST_PAUSE * 2**failures, _LONGEST_PAUSE)
            if seek := getattr(request.get("content"), "seek", None):
                seek(0)
            if into:
                into.truncate(into.seek(0))
            try:
                response = self._exchange(into, method=method, url=path, params=given(params), **request)
            except _LOST as error:
                if failures >= self.retries:
                    raise Unavailable(f"No reply from {self.address}: {error!r}.") from error
            else:
                if response.is_success:
                    break
                if response.status_code not in _TRANSIENT or failures >= self.retries:
                    raise _error(response)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, min(int(asked), self.timeout))
            # Workers that were refused together must not come back together, even if their seeds are equal.
            self._sleep(pause * random.SystemRandom().uniform(1, 1.5))
        return response

    def download(self, path: str, params: Fields, target: str | os.PathLike[str]) -> Path:
        """Stream a reply to a file, which is replaced only by a whole one."""
        target = Path(target).expanduser()
        partial = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with partial.open("wb") as file:
                self.send("GET", path, params, into=file)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    # Only these three wait, so they are all that the async client replaces.

    def overlap(self, call: Callable[[Any], T], items: Iterable[Any], at_once: int) -> list[T]:
        """`call` on each item, with several requests in flight."""
        with ThreadPoolExecutor(at_once) as threads:
            return list(threads.map(call, items))

    def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _exchange(self, into: BinaryIO | None, **request: Any) -> httpx.Response:
        # A forked process must not read from its parent's sockets.
        with self._pool(os.getpid(), httpx.Client).stream(**request) as response:
            if into and response.is_success:
                into.writelines(response.iter_bytes())
            else:
                response.read()
        return response

    def _pool(self, owner: object, kind: type[Pool]) -> Pool:
        """The open connections of one process or event loop."""
        if owner not in self._pools:
            timeout = httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS))
            # This machine is not behind the proxy that the environment names.
            direct = is_loopback(httpx.URL(self.url).host) and "proxy" not in self.options
            mounts = {f"all://{httpx.URL(self.url).netloc.decode()}": None} if direct else None
            options: Fields = {"mounts": mounts, **self.options}
            pool = kind(base_url=self.url, timeout=timeout, **options)
            if self.key:
                pool.headers["Authorization"] = f"Bearer {self.key}"
            self._pools.setdefault(owner, pool)
        return cast(Pool, self._pools[owner])


def _error(response: httpx.Response) -> KgserveError:
    try:
        return Problem.model_validate(orjson.loads(response.content)["error"]).as_error()
    except (ValueError, LookupError, TypeError):
        return _TRANSIENT.get(response.status_code, KgserveError)(
            f"The reply is not kgserve's: {response.status_code} {response.text[:200]!r}."
        )
