"""Bytes under keys in an object store."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from obstore import exceptions

from kgserve.errors import NotFound, Unavailable
from kgserve.logs import log
from kgserve.store.records import Folder

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

REMOVED = "The data was deleted while it was being read."


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a failure of the disk or bucket into `Unavailable`; paths and addresses go to the log alone."""
    try:
        yield
    except (OSError, exceptions.BaseError) as error:
        log("store failed", level=logging.ERROR, error=str(error))
        reason = getattr(error, "strerror", None) or "it may be full or down; the log has the cause"
        raise Unavailable(f"The store cannot be used: {reason}.") from error


class Blobs:
    """Each write is atomic, and durable when it returns."""

    def __init__(self, objects: "ObjectStore", scratch_root: Path | None = None) -> None:
        self._objects = objects
        self._scratch_root = scratch_root

    def read(self, key: str) -> bytes | None:
        with store_errors(), suppress(FileNotFoundError):
            return bytes(self._objects.get(key).bytes())
        return None

    def write(self, key: str, data: bytes) -> None:
        with store_errors():
            self._objects.put(key, data)

    def create(self, key: str, data: bytes) -> bool:
        """Write unless the key is taken; say whether it now holds `data`."""
        with store_errors(), suppress(exceptions.AlreadyExistsError):
            self._objects.put(key, data, mode="create")
            return True
        # A request that was sent twice, because its reply was lost, collides with itself.
        return self.read(key) == data

    def remove(self, key: str) -> None:
        with store_errors(), suppress(FileNotFoundError):
            self._objects.delete(key)

    def remove_tree(self, prefix: str) -> None:
        with store_errors():
            if keys := [blob["path"] for blob in self.walk(prefix)]:
                self._objects.delete(keys)

    def files(self, prefix: str) -> dict[str, datetime]:
        """When each file right under `prefix` was written, in order of name."""
        with store_errors():
            found = self._objects.list_with_delimiter(prefix)["objects"]
        return dict(sorted((blob["path"].rpartition("/")[2], blob["last_modified"]) for blob in found))

    def folders(self, prefix: str) -> list[str]:
        with store_errors():
            found = self._objects.list_with_delimiter(prefix or None)["common_prefixes"]
        return [key.rpartition("/")[2] for key in found]

    def walk(self, prefix: str) -> list["ObjectMeta"]:
        with store_errors():
            return list(self._objects.list(prefix).collect())

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder that is removed afterwards."""
        with store_errors(), tempfile.TemporaryDirectory(prefix="kgserve-", dir=self._scratch_root) as path:
            yield Path(path)

    def keep(self, local: Path, key: str) -> Folder:
        """Store the files of a scratch folder, which must not be used again."""
        with store_errors():
            folder = Folder(key=key, files=tuple(sorted(path.name for path in local.iterdir())))
            self._upload(local, folder)
        return folder

    def _upload(self, local: Path, folder: Folder) -> None:
        for name in folder.files:
            self._objects.put(f"{folder.key}/{name}", local / name)

    @contextmanager
    def fetch(self, folder: Folder) -> Iterator[Path]:
        """A stored folder as local files, to read only. What is opened or mapped outlives the block."""
        with self.scratch() as local:
            for name in folder.files:
                try:
                    chunks = self._objects.get(f"{folder.key}/{name}")
                except FileNotFoundError:
                    raise NotFound(REMOVED) from None
                with (local / name).open("wb") as file:
                    file.writelines(chunks)
            yield local

    def make_room(self) -> bool:
        """Free enough space on a full disk to record a deletion; say whether there was any to free."""
        return False

    def tidy(self, before: datetime) -> None:
        """Clear what dead processes left on the store's disk."""
