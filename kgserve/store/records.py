"""What the store's manifests hold. Changing the meaning of a field, or adding one, raises `FORMAT`."""

from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field

from kgserve.errors import Problem, Unavailable
from kgserve.ids import new_id
from kgserve.store.integrity import checksum, damaged, parsing

FORMAT = 2

Lane = Literal["short", "long"]
LANES: tuple[Lane, ...] = ("short", "long")

_Kind = TypeVar("_Kind", bound="Record")


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


def encode(record: Record | None) -> bytes:
    """A manifest. No two are equal, so a writer can tell its own from a rival's."""
    body = b"null" if record is None else record.model_dump_json().encode()
    head = {"format": FORMAT, "write": new_id(), "checksum": checksum(body)}
    return orjson.dumps(head | {"record": orjson.Fragment(body)})


def decode(key: str, manifest: bytes, kind: type[_Kind]) -> _Kind | None:
    with parsing(key):
        content = orjson.loads(manifest)
        if content["format"] > FORMAT:
            raise Unavailable(f"The store holds format {content['format']}, from a newer kgserve. Upgrade.")
        if content["format"] > 1 and content["checksum"] != checksum(
            manifest.partition(b'"record":')[2][:-1]
        ):
            raise damaged(key)
        return None if content["record"] is None else kind.model_validate(content["record"])


class Folder(Record):
    """Files that never change, under a key that is never used again. Format 1 has no `checksums`."""

    key: str
    files: tuple[str, ...]
    checksums: dict[str, str] = {}

    def opening(self) -> AbstractContextManager[None]:
        """Wraps the reading of fetched files. Without checksums, that is where some damage first shows."""
        return nullcontext() if self.checksums else parsing(self.key)


class SnapshotRecord(Record):
    """A finished embedding of one version of a graph. `summary` is what the model said of it."""

    id: str
    version: int
    job: str
    model: str
    space: str
    summary: dict[str, Any]
    folder: Folder
    pinned: bool = False
    created: datetime = Field(default_factory=now)

    def describe(self) -> dict[str, Any]:
        return {"version": self.version, "snapshot": self.id, "model": self.model, **self.summary}


class Resource(Record):
    """Something that a user has named. `uid` is new each time that the id is created.

    `writes` holds the marks of the latest changes that came with an idempotency key.
    """

    id: str
    uid: str = Field(default_factory=new_id)
    version: int = 1
    folder: Folder
    created: datetime = Field(default_factory=now)
    writes: tuple[str, ...] = ()

    @property
    def etag(self) -> str:
        return f'"{self.uid}.{self.version}"'

    def folder_keys(self) -> set[str]:
        return {self.folder.key}


class GraphRecord(Resource):
    """`snapshots` ends with the one that answers; `embeds` counts all that were ever made."""

    entities: int
    relations: int
    triples: int
    symmetric: tuple[str, ...]
    report: dict[str, Any]
    updated: datetime = Field(default_factory=now)
    labels: Folder | None = None
    # The label table also keeps a file's negated triples, and may hold nothing else.
    only_denials: bool = False
    lessons: Folder | None = None
    snapshots: tuple[SnapshotRecord, ...] = ()
    embeds: int = 0

    def folder_keys(self) -> set[str]:
        folders = [self.folder, self.labels, self.lessons, *(snapshot.folder for snapshot in self.snapshots)]
        return {folder.key for folder in folders if folder}


class ModelRecord(Resource):
    """An `automatic` model is a by-product of an embed job, and lasts as long as something uses it."""

    card: dict[str, Any]
    job: str | None = None
    automatic: bool = False

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "origin": "embed" if self.automatic else "user", **self.card}


class Outcome(Record):
    status: Literal["succeeded", "failed", "cancelled"]
    result: dict[str, Any] | None = None
    error: Problem | None = None
    started: datetime | None = None
    ended: datetime = Field(default_factory=now)


class JobRecord(Record):
    """A job, with its input graphs and model as they were when it was accepted.

    `uploads` are the ids of those graphs that came as files with its request.
    """

    id: str
    tenant: str
    kind: str
    lane: Lane
    options: dict[str, Any]
    graphs: tuple[GraphRecord, ...]
    model: ModelRecord | None = None
    uploads: tuple[str, ...] = ()
    request_id: str | None = None
    created: datetime = Field(default_factory=now)
    outcome: Outcome | None = None

    def folder_keys(self) -> set[str]:
        return {key for source in (*self.graphs, self.model) if source for key in source.folder_keys()}


class KeyedRequest(Record):
    """The first request that came with an idempotency key, and the id that it was given."""

    fingerprint: str
    id: str
