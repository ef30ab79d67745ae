"""What every group of calls is built on."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import orjson

from kgserve.client.connection import Connection, Fields, encode
from kgserve.client.results import Info
from kgserve.errors import TooLarge
from kgserve.packing import Arrays, unpack

DEFAULT_URL = "http://127.0.0.1:8000"
_PAGE = 1000


def pieces_of(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    """At least one, so that an empty batch still learns its snapshot."""
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, max(len(items), 1), size)]


class Calls:
    _connection_kind = Connection
    _leave_server: Callable[[], None] | None = None

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        key: str | None = None,
        timeout: float = 660,
        retries: int = 7,
        progress: bool | None = None,
        **http: Any,
    ) -> None:
        """key: by default `KGSERVE_API_KEY`.
        timeout: seconds of silence after which a request counts as lost.
        retries: how often to repeat a request that was lost, or refused with 429 or 503.
        progress: whether to show a bar for jobs; by default, on a terminal or in a notebook.
        http: options of `httpx.Client`, such as `verify` or `proxy`.
        """
        key = os.environ.get("KGSERVE_API_KEY", "") if key is None else key
        self._connection = self._connection_kind(url, key.strip(), timeout, retries, http)
        self._progress = progress

    @classmethod
    def local(cls, folder: str | os.PathLike[str], **options: Any) -> Self:
        """A client of a private server that keeps its data in `folder`, and ends with its last client."""
        from kgserve.client.local import join_server

        server = join_server(folder)
        try:
            client = cls(server.url, key=server.key, **options)
        except BaseException:
            server.leave()
            raise
        client._leave_server = weakref.finalize(client, server.leave)
        return client

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._connection.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()
        if self._leave_server:
            self._leave_server()

    def info(self) -> Info:
        return Info.model_validate(self._connection.get("/info"))

    def _pages(self, path: str, limit: int | None = None, **params: Any) -> Iterator[Any]:
        """Where pages come from a snapshot, all come from that of the first."""
        offset = 0
        while not offset or limit is None or offset < limit:
            size = _PAGE if limit is None else min(_PAGE, limit - offset)
            page = self._connection.get(path, limit=size, offset=offset, **params)
            yield page
            params["snapshot"] = page.get("snapshot")
            offset += size
            if offset >= page["total"]:
                return

    def _ask(
        self, path: str, params: Fields, options: Fields, field: str, pieces: Iterable[Sequence[Any]]
    ) -> Iterator[tuple[dict[str, Any], Arrays]]:
        """The replies to a batch whose `field` is each piece in turn, all from the snapshot of the first.

        A piece that proves too large is halved.
        """
        params, waiting = dict(params), list(pieces)[::-1]
        while waiting:
            piece = waiting.pop()
            body = encode({**options, field: piece})
            try:
                # The server may hang up on such a body before it is all sent, so it is not asked.
                if len(body) > (most := self._connection.limits["max_json_bytes"]):
                    raise TooLarge(f"The request is too large: the limit is {most:,} bytes (max_json_bytes).")
                content = self._connection.send("POST", path, params, content=body).content
            except TooLarge:
                if len(piece) < 2:
                    raise
                waiting += piece[len(piece) // 2 :], piece[: len(piece) // 2]
                continue
            fields, arrays = unpack(content) if "format" in params else (orjson.loads(content), {})
            params["snapshot"] = fields.get("snapshot")
            yield fields, arrays

    def _save(self, route: str, path: str | os.PathLike[str], **params: Any) -> Path:
        """Download in the format that the file's suffix names."""
        return self._connection.download(route, {"format": Path(path).suffix[1:].lower(), **params}, path)
