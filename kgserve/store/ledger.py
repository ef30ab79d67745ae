"""Change without overwriting: the state of a graph or model as a numbered series of create-only manifests."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from kgserve.errors import Damaged, InvalidInput, KgserveError, PreconditionFailed, Unavailable
from kgserve.ids import new_id
from kgserve.store.ledger_reader import LedgerReader, R
from kgserve.store.records import Folder, Resource, encode

WRITE_MARK: ContextVar[Callable[[], str] | None] = ContextVar("write_mark", default=None)
"""Gives `<request>.<key>`, as digests, if the request in hand may be sent again. Its change is committed once."""

_KEPT_MARKS = 64


class Ledgers(LedgerReader[R]):
    """Changes, deletes and sweeps a tenant's resources of one kind."""

    def matching(self, id: str, current: R | None, if_match: str | None) -> R:
        record = self.require(id, current)
        check_match(record, if_match)
        return record

    def update(self, id: str, change: Callable[[R | None], R], *, salvage: bool = False) -> R:
        """Commit `change` of the current state. It is called again whenever another writer came first."""
        while True:
            number, current = self._latest(id, salvage)
            if current and _is_repeat(current):
                return current
            record = change(current)
            if record is not current and (mark := WRITE_MARK.get()):
                record = record.changed(writes=(*(current.writes if current else ()), mark())[-_KEPT_MARKS:])
            if record is current or self._append(id, number + 1, record):
                return record

    def note_write(self, base: R) -> bool:
        """Commit the mark of a write that changed nothing, lest its repeat should. False if `base` is outdated."""

        def unchanged(current: R | None) -> R:
            record = self.require(base.id, current)
            return record.changed() if record.etag == base.etag else record

        return WRITE_MARK.get() is None or _is_repeat(self.update(base.id, unchanged))

    def delete(self, id: str, check: Callable[[R], None]) -> R | None:
        """Remove the resource and all of its files, unless `check` raises. None if no state of it can be read."""
        keys: set[str] = set()
        while True:
            try:
                number, record = self._latest(id)
                self.require(id, record)
            except Damaged:
                # The entry cannot say which files are its own.
                (number, record), keys = self._latest(id, salvage=True), self._stored_keys(id)
            if record:
                check(record)
            try:
                if self._append(id, number + 1, None):
                    break
            except Unavailable:
                if not self._blobs.make_room():
                    raise
        keys |= self._folder_keys(id, [earlier for earlier in self._numbers(id) if earlier <= number])
        for key in keys:
            self._blobs.remove_tree(key)
        return record

    def update_with(
        self, id: str, local: Path, change: Callable[[R | None, Folder], R], *, salvage: bool = False
    ) -> R:
        """Store the files of a scratch folder, then `update`. They go if the change leaves them out."""
        folder = self._blobs.keep(local, f"{self._root(id)}/data/{new_id()}")
        try:
            record = self.update(id, lambda current: change(current, folder), salvage=salvage)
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
        # Until a damaged one is replaced, any of the files may be needed.
        if isinstance(self._read_or_blame(id), str):
            return
        written = self._numbers(id)
        numbers = list(written)
        settled = max((number for number in numbers if written[number] < replaced_before), default=0)
        dropped = [number for number in numbers if number < settled]
        if numbers and settled == numbers[-1] and not self._folder_keys(id, [settled]):
            dropped.append(settled)
        needed = in_use | self._folder_keys(id, numbers[len(dropped) :])
        # Read once more, in case another sweep has removed those states meanwhile.
        if current := self.find(id, salvage=True):
            needed |= current.folder_keys()
        retired = self._folder_keys(id, dropped)
        for key in self._stored_keys(id) - needed:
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
    if not (mark and record):
        return False
    request, _, key = mark().partition(".")
    # A mark of format 1 is the request's part alone.
    if any(earlier.startswith(request) for earlier in record.writes):
        return True
    if any(earlier.endswith(f".{key}") for earlier in record.writes):
        raise InvalidInput(f"The Idempotency-Key was used for a different write to {record.id!r}.")
    return False
