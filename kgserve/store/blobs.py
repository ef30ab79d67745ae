"""Bytes under keys in an object store."""

import logging
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from obstore import exceptions

from kgserve.errors import Unavailable
from kgserve.logs import log
from kgserve.store.format_1 import check_structure
from kgserve.store.integrity import damaged, file_checksum
from kgserve.store.records import Folder

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a failure of the disk or bucket into `Unavailable`; paths and addresses go to the log alone."""
    try:
        yield
    except (OSError, exceptions.BaseError) as error:
        log("store failed", level=logging.ERROR, error=str(error))
        reason = getattr(error, "strerror", None) or "it may be full or down; the log has the cause"
        raise Unavailable(f"The store cannot be used: {reason}.") from error


class Blobs(ABC):
    """Each write is atomic, and durable when it returns."""

    def __init__(self, objects: "ObjectStore", scratch_root: Path | None = None) -> None:
        self._objects = objects
        self._scratch_root = scratch_root

    def read(self, key: str) -> bytes | None:
        with store_errors(), suppress(FileNotFoundError):
            return bytes(self._objects.get(key).bytes())
        return None

    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write unless the key is taken; say whether it now holds `data`."""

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

    def sizes(self, prefix: str, part: str) -> Iterator[tuple[str, str, int]]:
        """The folder, name and bytes of each file `<prefix>/<folder>/<part>/<name>`."""
        for blob in self.walk(prefix):
            match blob["path"].removeprefix(f"{prefix}/").split("/"):
                case [folder, found, name] if found == part:
                    yield folder, name, blob["size"]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder that is removed afterwards."""
        with store_errors(), tempfile.TemporaryDirectory(prefix="kgserve-", dir=self._scratch_root) as path:
            yield Path(path)

    def keep(self, local: Path, key: str) -> Folder:
        """Store the files of a scratch folder, which must not be used again."""
        with store_errors():
            paths = sorted(path for path in local.rglob("*") if path.is_file())
            checksums = {path.relative_to(local).as_posix(): file_checksum(path) for path in paths}
            folder = Folder(key=key, files=tuple(checksums), checksums=checksums)
            self._upload(local, folder)
        return folder

    @contextmanager
    def fetch(self, folder: Folder) -> Iterator[Path]:
        """A stored folder as checked local files, to read only. What is opened or mapped outlives the block."""
        with self._local(folder) as local:
            if not folder.checksums:
                check_structure(folder, local)
            for name in folder.files:
                if name in folder.checksums and file_checksum(local / name) != folder.checksums[name]:
                    raise damaged(f"{folder.key}/{name}")
            yield local

    @abstractmethod
    def _upload(self, local: Path, folder: Folder) -> None: ...

    @abstractmethod
    def _local(self, folder: Folder) -> AbstractContextManager[Path]: ...

    def probe(self) -> None:  # noqa: B027 (a folder needs none)
        """Raise `InvalidInput` if two writers could both create one key."""

    def make_room(self) -> bool:
        """Free enough space on a full disk to record a deletion; say whether there was any to free."""
        return False

    def tidy(self, before: datetime) -> None:  # noqa: B027 (a bucket has nothing to clear)
        """Clear what dead processes left on the store's disk."""
