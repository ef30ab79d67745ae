"""Bytes under keys in an S3 bucket."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore import exceptions
from obstore.store import S3Store

from kgserve.errors import InvalidInput, Unavailable
from kgserve.ids import new_id
from kgserve.store.blobs import Blobs, store_errors
from kgserve.store.integrity import missing
from kgserve.store.records import Folder

# The library's limit on silence also counts the time that a request takes to send. So a large write goes
# through a client without it, a few parts of 5 MB at a time, each of which has the longer limit.
_SILENCE_SECONDS, _PART_SECONDS = 30.0, 600.0
_LARGE_BYTES, _PARTS_AT_ONCE = 2**17, 4
_CREATE_ATTEMPTS, _FIRST_PAUSE_SECONDS = 8, 0.05
_PROBE = ".probe"
_UNCONDITIONAL = (
    "The S3 server does not honour If-None-Match, so of two changes at once one would be lost. "
    "Use a server with conditional writes, or a folder."
)


class BucketBlobs(Blobs):
    def __init__(self, url: str) -> None:
        self._small = _client(url, _SILENCE_SECONDS, timeout=3600, read_timeout=_SILENCE_SECONDS)
        super().__init__(self._small)
        self._large = _client(url, _PART_SECONDS, timeout=_PART_SECONDS)
        self._probed = False

    def probe(self) -> None:
        if not self._probed:
            # Unless an earlier process has left the key, the first write makes it and the second must fail.
            if all(self._put_new(_PROBE, new_id().encode()) for _ in range(2)):
                raise InvalidInput(_UNCONDITIONAL)
            self._probed = True

    def write(self, key: str, data: bytes | Path) -> None:
        with store_errors():
            self._client_for(data).put(key, data, max_concurrency=_PARTS_AT_ONCE)

    def create(self, key: str, data: bytes) -> bool:
        try:
            self.probe()
        except InvalidInput as error:
            raise Unavailable(str(error)) from None
        for attempt in range(_CREATE_ATTEMPTS):
            if self._put_new(key, data):
                return True
            # A request that was sent twice, because its reply was lost, collides with itself.
            if (stored := self.read(key)) is not None:
                return stored == data
            # S3's 409 ConditionalRequestConflict reads like "taken", but nobody may have won.
            time.sleep(_FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1))
        raise Unavailable("The store cannot be used: the bucket keeps reporting conflicting writes.")

    def _upload(self, local: Path, folder: Folder) -> None:
        for name in folder.files:
            self.write(f"{folder.key}/{name}", local / name)

    @contextmanager
    def _local(self, folder: Folder) -> Iterator[Path]:
        with self.scratch() as local:
            for name in folder.files:
                try:
                    chunks = self._objects.get(f"{folder.key}/{name}")
                except FileNotFoundError:
                    raise missing(f"{folder.key}/{name}") from None
                (local / name).parent.mkdir(parents=True, exist_ok=True)
                with (local / name).open("wb") as file:
                    file.writelines(chunks)
            yield local

    def _put_new(self, key: str, data: bytes, *, again: bool = True) -> bool:
        began = time.monotonic()
        with store_errors():
            try:
                self._client_for(data).put(key, data, mode="create")
            except exceptions.AlreadyExistsError:
                return False
            except exceptions.GenericError as error:
                if "501 Not Implemented" in str(error):
                    raise InvalidInput(_UNCONDITIONAL) from None
                # The library repeats no conditional write that timed out. `create` can tell its own, so it may.
                if again and time.monotonic() - began >= _SILENCE_SECONDS:
                    return self._put_new(key, data, again=False)
                raise
        return True

    def _client_for(self, data: bytes | Path) -> S3Store:
        size = data.stat().st_size if isinstance(data, Path) else len(data)
        return self._large if size > _LARGE_BYTES else self._small


def _client(url: str, stall_seconds: float, **limits: float) -> S3Store:
    """A request that stalls is sent once more, and one that is told to slow down for about fifteen seconds."""
    options: Any = {name: timedelta(seconds=seconds) for name, seconds in limits.items()}
    # Passing any client option hides this variable from the library.
    options["allow_http"] = os.environ.get("AWS_ALLOW_HTTP", "").lower() == "true"
    return S3Store.from_url(
        url,
        client_options=options,
        retry_config={
            "max_retries": 12,
            "retry_timeout": timedelta(seconds=1.5 * stall_seconds),
            "backoff": {
                "init_backoff": timedelta(seconds=0.1),
                "max_backoff": timedelta(seconds=2),
                "base": 4,
            },
        },
    )
