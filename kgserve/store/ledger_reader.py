"""Reading the state of a graph or model from its numbered manifests, some of which may be damaged."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import ClassVar, Generic, TypeVar

from kgserve.errors import Damaged, NotFound
from kgserve.ids import from_segments, to_segment
from kgserve.store.blobs import Blobs
from kgserve.store.integrity import checksum, damaged
from kgserve.store.records import Resource, decode

R = TypeVar("R", bound=Resource)

_ENTRY = re.compile(r"[0-9]{12}\.json")
# A deletion is shorter than this, and any state is longer.
_DELETION_BYTES = 160


class LedgerReader(Generic[R]):
    """A tenant's resources of one kind.

    `<id>/log/<n>.json` is the whole state after the n-th change, or empty after a deletion. Of two writers
    that try to create the same number one loses and starts again, which puts all changes in one order.
    `<id>/data/<unique>/` holds the files that the states refer to.

    If the newest entry is damaged, reads and changes fail. With `salvage` they take the last readable state
    instead, which suits only what replaces or deletes the resource.
    """

    noun: ClassVar[str]
    record_type: type[R]

    def __init__(self, blobs: Blobs, tenant: str) -> None:
        self._blobs = blobs
        self._prefix = f"{to_segment(tenant)}/{self.noun}s"

    def find(self, id: str, *, salvage: bool = False) -> R | None:
        return self._latest(id, salvage)[1]

    def get(self, id: str) -> R:
        return self.require(id, self.find(id))

    def require(self, id: str, record: R | None) -> R:
        if record is None:
            raise NotFound(f"Unknown {self.noun} {id!r}.")
        return record

    def ids(self) -> list[str]:
        """Every id that has a ledger; the last entry of some is a deletion."""
        return from_segments(self._blobs.folders(self._prefix))

    def live_ids(self) -> list[str]:
        """Those that are not deleted. The size of the last entry tells, so hardly any has to be read."""
        entries = sorted(
            entry for entry in self._blobs.sizes(self._prefix, "log") if _ENTRY.fullmatch(entry[1])
        )
        last_bytes = {folder: size for folder, _, size in entries}
        ids = from_segments(list(last_bytes))
        return [id for id in ids if last_bytes[to_segment(id)] > _DELETION_BYTES or self._read_or_blame(id)]

    def page(self, rows: slice) -> tuple[list[R], dict[str, str], int]:
        """The states of some of the live ids, the faults of those that have none, and how many ids there are."""
        ids = self.live_ids()
        with ThreadPoolExecutor(8) as pool:
            found = dict(zip(ids[rows], pool.map(self._read_or_blame, ids[rows]), strict=True))
        faults = {id: fault for id, fault in found.items() if isinstance(fault, str)}
        return (
            [record for record in found.values() if record and not isinstance(record, str)],
            faults,
            len(ids),
        )

    def all(self) -> list[R]:
        """To learn what is in use, and therefore salvaged where need be."""
        with ThreadPoolExecutor(8) as pool:
            return [
                record for record in pool.map(lambda id: self.find(id, salvage=True), self.ids()) if record
            ]

    def _latest(self, id: str, salvage: bool = False) -> tuple[int, R | None]:
        vanished = 0
        while number := max(self._numbers(id), default=0):
            key = self._key(id, number)
            try:
                if (manifest := self._blobs.read(key)) is not None:
                    return number, decode(key, manifest, self.record_type)
                # A sweep may have removed it since the listing, but then it is not listed again.
                if number == vanished:
                    raise damaged(key, "it is listed, but cannot be opened")
            except Damaged:
                if not salvage:
                    raise
                return number, self._salvaged(id, number)
            vanished = number
        return 0, None

    def _salvaged(self, id: str, newest: int) -> R | None:
        """The last readable state, set apart from the lost ones: no ETag, version or snapshot id comes again."""
        for number in reversed(self._numbers(id)):
            with suppress(Damaged):
                if number < newest and (manifest := self._blobs.read(self._key(id, number))) is not None:
                    if not (record := decode(self._key(id, number), manifest, self.record_type)):
                        break
                    uid = checksum(f"{record.uid}/{newest}".encode())
                    return record.changed(uid=uid, version=record.version + newest - number, writes=())
        return None

    def _read_or_blame(self, id: str) -> R | str | None:
        try:
            return self.find(id)
        except Damaged as error:
            return str(error)

    def _folder_keys(self, id: str, numbers: list[int]) -> set[str]:
        """The files of a damaged entry are left to be swept as orphans."""
        keys: set[str] = set()
        for key in (self._key(id, number) for number in numbers):
            with suppress(Damaged):
                if (manifest := self._blobs.read(key)) and (
                    record := decode(key, manifest, self.record_type)
                ):
                    keys |= record.folder_keys()
        return keys

    def _stored_keys(self, id: str) -> set[str]:
        data = f"{self._root(id)}/data"
        return {f"{data}/{name}" for name in self._blobs.folders(data)}

    def _numbers(self, id: str) -> dict[int, datetime]:
        files = self._blobs.files(f"{self._root(id)}/log")
        return {int(name[:12]): time for name, time in files.items() if _ENTRY.fullmatch(name)}

    def _key(self, id: str, number: int) -> str:
        return f"{self._root(id)}/log/{number:012}.json"

    def _root(self, id: str) -> str:
        return f"{self._prefix}/{to_segment(id)}"
