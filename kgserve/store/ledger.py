"""Change without overwriting: the state of a graph or model as a numbered series of create-only manifests."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from kgserve.errors import KgserveError, NotFound, PreconditionFailed, Unavailable
from kgserve.ids import from_segments, new_id, to_segment
from kgserve.store.blobs import Blobs
from kgserve.store.records import Folder, Resource, decode, encode

R = TypeVar("R", bound=Resource)

WRITE_MARK: ContextVar[Callable[[], str] | None] = ContextVar("write_mark", default=None)
"""Gives the mark of the request in hand, if it may be sent again. Its change is committed once."""

_KEPT_MARKS = 64


class Ledgers(Generic[R]):
    """A tenant's resources of one kind.

    `<id>/log/<n>.json` is the whole state after the n-th change, or empty after a deletion. Of two writers
    that try to create the same number one loses and starts again, which puts all changes in one order.
    `<id>/data/<unique>/` holds the files that the states refer to.
    """

    noun: ClassVar[str]
    record_type: type[R]

    def __init__(self, blobs: Blobs, tenant: str) -> None:
        self._blobs = blobs
        self._prefix = f"{to_segment(tenant)}/{self.noun}s"

    def find(self, id: str) -> R | None:
        return self._latest(id)[1]

    def get(self, id: str) -> R:
        return self.require(id, self.find(id))

    def require(self, id: str, record: R | None) -> R:
        if record is None:
            raise NotFound(f"Unknown {self.noun} {id!r}.")
        return record

    def matching(self, id: str, current: R | None, if_match: str | None) -> R:
        record = self.require(id, current)
        check_match(record, if_match)
        return record

    def ids(self) -> list[str]:
        """Every id that has a ledger; the last entry of some is a deletion."""
        return from_segments(self._blobs.folders(self._prefix))

    def all(self) -> list[R]:
        with ThreadPoolExecutor(8) as pool:
            return [record for record in pool.map(self.find, self.ids()) if record]

    def update(self, id: str, change: Callable[[R | None], R]) -> R:
        """Commit `change` of the current state. It is called again whenever another writer came first."""
        while True:
            number, current = self._latest(id)
            if current and _is_repeat(current):
                return current
            record = change(current)
            if record is not current and (mark := WRITE_MARK.get()):
                record = record.changed(writes=(*(current.writes if current else ()), mark())[-_KEPT_MARKS:])
            if record is current or self._append(id, number + 1, record):
                return record

    def delete(self, id: str, check: Callable[[R], None]) -> R:
        """Remove the resource and all of its files, unless `check` raises."""
        while True:
            number, current = self._latest(id)
            record = self.require(id, current)
            check(record)
            try:
                if self._append(id, number + 1, None):
                    break
            except Unavailable:
                if not self._blobs.make_room():
                    raise
        for key in self._folder_keys(id, [earlier for earlier in self._numbers(id) if earlier <= number]):
            self._blobs.remove_tree(key)
        return record

    def update_with(self, id: str, local: Path, change: Callable[[R | None, Folder], R]) -> R:
        """Store the files of a scratch folder, then `update`. They go if the change leaves them out."""
        folder = self._blobs.keep(local, f"{self._root(id)}/data/{new_id()}")
        try:
            record = self.update(id, lambda current: change(current, folder))
        except KgserveError as error:
            if not isinstance(error, Unavailable):
                self._blobs.remove_tree(folder.key)
            raise
        if folder.key not in record.folder_keys():
            self._blobs.remove_tree(folder.key)
        return record

    def sweep(
        self, id: str, *, in_use: set[str], replaced_before: datetime, orphaned_before: datetime
    ) -> None:
        """Remove old states and their files, and files that no state ever came to refer to."""
        written = self._numbers(id)
        numbers = list(written)
        settled = max((number for number in numbers if written[number] < replaced_before), default=0)
        dropped = [number for number in numbers if number < settled]
        if numbers and settled == numbers[-1] and not self._folder_keys(id, [settled]):
            dropped.append(settled)
        needed = in_use | self._folder_keys(id, numbers[len(dropped) :])
        # Read once more, in case another sweep has removed those states meanwhile.
        if current := self.find(id):
            needed |= current.folder_keys()
        retired = self._folder_keys(id, dropped)
        data = f"{self._root(id)}/data"
        for key in {f"{data}/{name}" for name in self._blobs.folders(data)} - needed:
            if key in retired or all(time < orphaned_before for time in self._blobs.files(key).values()):
                self._blobs.remove_tree(key)
        # A state stays while a job holds its files, so that a later sweep knows them as retired.
        for number in dropped:
            if self._folder_keys(id, [number]) & in_use:
                break
            self._blobs.remove(self._key(id, number))

    def _append(self, id: str, number: int, record: R | None) -> bool:
        if not self._blobs.create(self._key(id, number), encode(record)):
            return False
        # Sweeps remove the lowest numbers first: this one may only have been free because it was swept.
        if number > 1 and self._blobs.read(self._key(id, number - 1)) is None:
            raise Unavailable(f"The change to {self.noun} {id!r} could not be confirmed. Try again.")
        return True

    def _latest(self, id: str) -> tuple[int, R | None]:
        while number := max(self._numbers(id), default=0):
            if manifest := self._blobs.read(self._key(id, number)):
                return number, self._parse(manifest)
        return 0, None

    def _parse(self, manifest: bytes) -> R | None:
        state = decode(manifest)
        return None if state is None else self.record_type.model_validate(state)

    def _folder_keys(self, id: str, numbers: list[int]) -> set[str]:
        manifests = (self._blobs.read(self._key(id, number)) for number in numbers)
        records = (self._parse(manifest) for manifest in manifests if manifest)
        return {key for record in records if record for key in record.folder_keys()}

    def _numbers(self, id: str) -> dict[int, datetime]:
        files = self._blobs.files(f"{self._root(id)}/log")
        return {int(name[:12]): time for name, time in files.items() if name[:12].isdecimal()}

    def _key(self, id: str, number: int) -> str:
        return f"{self._root(id)}/log/{number:012}.json"

    def _root(self, id: str) -> str:
        return f"{self._prefix}/{to_segment(id)}"


def check_match(record: Resource | None, if_match: str | None, *, only_new: bool = False) -> None:
    """Hold a write to its `If-Match` header: `*`, or a list of ETags or version numbers."""
    if _is_repeat(record):
        return
    if record and only_new:
        raise PreconditionFailed(f"{record.id!r} exists, and If-None-Match forbids replacing it.")
    if if_match is None:
        return
    if record is None:
        raise PreconditionFailed(f"If-Match is {if_match[:200]!r}, but there is nothing under this id.")
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if tags.isdisjoint({"*", record.etag.strip('"'), str(record.version)}):
        raise PreconditionFailed(
            f"If-Match is {if_match[:200]!r}, but {record.id!r} is at version {record.version}, "
            f"with the ETag {record.etag}."
        )


def _is_repeat(record: Resource | None) -> bool:
    mark = WRITE_MARK.get()
    return bool(mark and record and mark() in record.writes)
