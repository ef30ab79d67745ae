"""A transfer whose graphs come as multipart files."""

import hashlib
import re
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from starlette.datastructures import FormData, UploadFile

from kgserve.errors import InvalidInput
from kgserve.files import naming_file, read_attributes, read_graph
from kgserve.graph import Graph
from kgserve.limits import FileLimits
from service.uploads import Upload

_FILES = ("target", "sources", "alignments", "features")
_SCOPES = ("head_in", "tail_in")
_REPEATABLE = ("sources", "alignments", "symmetric", *_SCOPES)


@dataclass(frozen=True)
class TransferForm:
    """`fields`: the JSON request, with a new id for each file. `uploads`: each such id's field and file."""

    fields: dict[str, Any]
    uploads: dict[str, tuple[str, Upload]]
    symmetric: list[str]
    digest: bytes

    def read(self, limits: FileLimits) -> dict[str, tuple[Graph, dict[str, Any]]]:
        """Each file's graph, and the report of reading it."""
        graphs: dict[str, tuple[Graph, dict[str, Any]]] = {}
        for id, (field, upload) in self.uploads.items():
            with naming_file(f"{field} file {(upload.filename or '')[:80]!r}"):
                if field == "features":
                    graphs[id] = read_attributes(upload.path, filename=upload.filename, limits=limits), {}
                else:
                    symmetric = self.symmetric if field == "target" else ()
                    graph, report = read_graph(
                        upload.path, filename=upload.filename, symmetric=symmetric, limits=limits
                    )
                    graphs[id] = graph, report.model_dump(mode="json")
        return graphs


def save_form(form: FormData, folder: Path) -> TransferForm:
    """Copy the files into `folder`. A field for files may also hold the id of a stored graph."""
    values: dict[str, list[str]] = {}
    uploads: dict[str, tuple[str, Upload]] = {}
    digest = hashlib.sha256()
    for field, value in form.multi_items():
        if isinstance(value, UploadFile):
            if field not in _FILES:
                raise InvalidInput(
                    f"The multipart field {field[:80]!r} takes no file; {', '.join(_FILES)} do."
                )
            id = f"{_stem(value.filename) or field}-{secrets.token_hex(4)}"
            upload = Upload(folder / id, value.filename)
            with upload.path.open("wb") as file:
                shutil.copyfileobj(value.file, file)
            uploads[id] = field, upload
            digest.update(ascii((field, value.filename, upload.digest())).encode())
            values.setdefault(field, []).append(id)
        else:
            digest.update(ascii((field, value)).encode())
            values.setdefault(field, []).append(value)
    for field in values.keys() - _REPEATABLE:
        if len(values[field]) > 1:
            raise InvalidInput(f"The multipart field {field[:80]!r} is given more than once.")
    fields: dict[str, Any] = {
        field: each if field in _REPEATABLE else each[0] for field, each in values.items()
    }
    if any(scope in fields for scope in _SCOPES):
        fields["alignments"] = _scoped(fields, uploads)
    symmetric = fields.pop("symmetric", [])
    if symmetric and fields.get("target") not in uploads:
        raise InvalidInput("symmetric applies to a target that is sent as a file.")
    return TransferForm(fields, uploads, symmetric, digest.digest())


def _stem(filename: str | None) -> str:
    return re.sub("[^A-Za-z0-9]+", "_", PurePath(filename or "").name.partition(".")[0]).strip("_")[:40]


def _scoped(fields: dict[str, Any], uploads: dict[str, tuple[str, Upload]]) -> list[dict[str, str]]:
    """`head_in` and `tail_in` give a file's name for each alignment, in order."""

    def id_of(name: str) -> str:
        ids = [
            id for id, (field, upload) in uploads.items() if upload.filename == name and field in _FILES[:2]
        ]
        if len(ids) > 1 or not (ids or name in (fields.get("target"), *fields.get("sources", []))):
            raise InvalidInput(f"head_in and tail_in must name one target or source file, not {name[:80]!r}.")
        return ids[0] if ids else name

    columns = fields.get("alignments", []), *(fields.pop(scope, []) for scope in _SCOPES)
    if len(set(map(len, columns))) > 1:
        raise InvalidInput("Give head_in and tail_in once for each alignment, or not at all.")
    return [
        {"graph": graph, "head_in": id_of(head), "tail_in": id_of(tail)}
        for graph, head, tail in zip(*columns, strict=True)
    ]
