"""Bytes under keys in a local folder. obstore never calls fsync, so the writes are made here."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from obstore.store import LocalStore

from kgserve.errors import Unavailable
from kgserve.store.blobs import Blobs, store_errors
from kgserve.store.integrity import missing
from kgserve.store.records import Folder

_RESERVE_BYTES = 64 * 1024


class DiskBlobs(Blobs):
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # On the store's own file system, so that keeping a folder is a rename.
        self._scratch = self.root / ".scratch"
        self._reserve = self.root / ".reserve"
        self._scratch.mkdir(parents=True, exist_ok=True)
        super().__init__(LocalStore(self.root), self._scratch)
        with suppress(Unavailable):
            self._keep_reserve()

    def write(self, key: str, data: bytes) -> None:
        with self._staged(data) as staged:
            self._place(key, staged.replace)

    def create(self, key: str, data: bytes) -> bool:
        with self._staged(data) as staged, suppress(FileExistsError):
            self._place(key, lambda target: target.hardlink_to(staged))
            return True
        return False

    def remove_tree(self, prefix: str) -> None:
        shutil.rmtree(self.root / prefix, ignore_errors=True)

    def sizes(self, prefix: str, part: str) -> Iterator[tuple[str, str, int]]:
        for folder in self.folders(prefix):
            # A sweep may remove a file or its folder at any moment.
            with store_errors(), suppress(FileNotFoundError, NotADirectoryError):
                for entry in list(os.scandir(f"{self.root}/{prefix}/{folder}/{part}")):
                    with suppress(FileNotFoundError):
                        yield folder, entry.name, entry.stat().st_size

    def _upload(self, local: Path, folder: Folder) -> None:
        for path in (*local.rglob("*"), local):
            _sync(path)
        local.chmod(self._scratch.stat().st_mode)
        self._place(folder.key, local.rename)

    @contextmanager
    def _local(self, folder: Folder) -> Iterator[Path]:
        local = self.root / folder.key
        try:
            yield local
        except Exception:
            for name in folder.files:
                if not (local / name).exists():
                    raise missing(f"{folder.key}/{name}") from None
            raise

    def make_room(self) -> bool:
        with store_errors(), suppress(FileNotFoundError):
            self._reserve.unlink()
            return True
        return False

    def tidy(self, before: datetime) -> None:
        for leftover in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if leftover.stat().st_mtime < before.timestamp():
                    shutil.rmtree(leftover, ignore_errors=True)
        for folder in (*self.root.glob("[!.]*/*/*/*/"), *self.root.glob("[!.]*/*/*/")):
            with suppress(OSError):
                folder.rmdir()
        self._keep_reserve()

    def _keep_reserve(self) -> None:
        if not self._reserve.exists():
            self.write(self._reserve.name, os.urandom(_RESERVE_BYTES))

    @contextmanager
    def _staged(self, data: bytes) -> Iterator[Path]:
        with self.scratch() as local:
            (local / "blob").write_bytes(data)
            _sync(local / "blob")
            yield local / "blob"

    def _place(self, key: str, move: Callable[[Path], object]) -> None:
        target = self.root / key
        try:
            _make_folder(target.parent)
            move(target)
        except FileNotFoundError:
            # A sweep removed the folder while it was still empty.
            _make_folder(target.parent)
            move(target)
        # The folder is gone if a deletion has overtaken this write.
        with suppress(FileNotFoundError):
            _sync(target.parent)


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
