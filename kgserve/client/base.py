"""What every group of calls is built on."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from kgserve.client.connection import Connection, Fields, encode
from kgserve.client.results import Info

_PAGE = 1000


class Calls:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        key: str | None = None,
        timeout: float = 660,
        retries: int = 6,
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
        self._connection = Connection(url, key.strip(), timeout, retries, http)
        self._progress = progress

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(httpx.URL(self._connection.url).copy_with(userinfo=b''))!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def info(self) -> Info:
        return Info.model_validate(self._connection.get("/info"))

    def _pages(self, path: str, limit: int | None = None, **params: Any) -> Iterator[Any]:
        offset = 0
        while limit is None or offset < limit:
            size = _PAGE if limit is None else min(_PAGE, limit - offset)
            page = self._connection.get(path, limit=size, offset=offset, **params)
            yield page
            offset += size
            if offset >= page["total"]:
                return

    def _bodies(self, field: str, items: Sequence[Any], size: int, options: Fields) -> Iterator[bytes]:
        """Requests for `items` in order, each of at most `size` and small enough to be taken."""
        size = max(1, size)
        for start in range(0, max(1, len(items)), size):
            piece = items[start : start + size]
            body = encode({**options, field: piece})
            if len(piece) > 1 and len(body) > self._connection.limits["max_json_bytes"]:
                yield from self._bodies(field, piece, (len(piece) + 1) // 2, options)
            else:
                yield body

    def _ask(
        self, path: str, params: Fields, bodies: Iterator[bytes], decode: Callable[[bytes], tuple[Any, Any]]
    ) -> tuple[Any, list[Any]]:
        """Post the pieces of a batch, all to the snapshot that answers the first.

        `decode` gives a reply's fields and its part of the result; this gives the last fields and all parts.
        """
        parts = []
        for body in bodies:
            fields, part = decode(self._connection.send("POST", path, params, content=body).content)
            params = {**params, "snapshot": fields["snapshot"]}
            parts.append(part)
        return fields, parts

    def _save(self, route: str, path: str | os.PathLike[str], **params: Any) -> Path:
        """Download in the format that the file's suffix names."""
        return self._connection.download(route, {"format": Path(path).suffix[1:].lower(), **params}, path)
