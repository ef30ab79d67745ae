"""An alignment or a transfer whose graphs come as multipart files."""

import hashlib
import re
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import polars as pl
from starlette.datastructures import FormData, UploadFile

from kgserve.errors import InvalidInput
from kgserve.files import naming_file, read_attributes, read_labelled
from kgserve.graph import Graph
from kgserve.limits import FileLimits
from service.schemas.transfer import FILE_FIELDS, GRAPH_FIELDS
from service.uploads import Upload

SCOPES = ("head_in", "tail_in")
_REPEATABLE = ("sources", "graphs", "alignments", "symmetric", *SCOPES)


@dataclass(frozen=True)
class TransferForm:
    """`fields`: the JSON request, with a new id for each file. `uploads`: each such id's field and file."""

    fields: dict[str, Any]
    uploads: dict[str, tuple[str, Upload]]
    symmetric: list[str]
    digest: bytes

    def read(self, limits: FileLimits) -> dict[str, tuple[Graph, dict[str, Any], pl.DataFrame | None]]:
        """Each file's graph, the report of reading it, and its label table."""
        graphs: dict[str, tuple[Graph, dict[str, Any], pl.DataFrame | None]] = {}
        for id, (field, upload) in self.uploads.items():
            with naming_file(f"{field} file {(upload.filename or '')[:80]!r}"):
                if field == "features":
                    graphs[id] = (
                        read_attributes(upload.path, filename=upload.filename, limits=limits),
                        {},
                        None,
                    )
                else:
                    symmetric = self.symmetric if field == "target" else ()
                    graph, report, labels = read_labelled(
                        upload.path, filename=upload.filename, symmetric=symmetric, limits=limits
                    )
                    graphs[id] = graph, report.model_dump(mode="json"), labels
        return graphs


def save_form(form: FormData, folder: Path) -> TransferForm:
    """Copy the files into `folder`. A field for files may also hold the id of a stored graph."""
    values: dict[str, list[str]] = {}
    uploads: dict[str, tuple[str, Upload]] = {}
    digest = hashlib.sha256()
    for field, value in form.multi_items():
        if isinstance(value, UploadFile):
            if field not in FILE_FIELDS:
                raise InvalidInput(
                    f"The multipart field {field[:80]!r} takes no file; graphs, alignments and features do."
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
    if any(scope in fields for scope in SCOPES):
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
            id for id, (field, upload) in uploads.items() if upload.filename == name and field in GRAPH_FIELDS
        ]
        if len(ids) > 1 or not (
            ids or name in (fields.get("target"), *fields.get("sources", []), *fields.get("graphs", []))
        ):
            raise InvalidInput(f"head_in and tail_in must name one of the graphs' files, not {name[:80]!r}.")
        return ids[0] if ids else name

    columns = fields.get("alignments", []), *(fields.pop(scope, []) for scope in SCOPES)
    if len(set(map(len, columns))) > 1:
        raise InvalidInput("Give head_in and tail_in once for each alignment, or not at all.")
    return [
        {"graph": graph, "head_in": id_of(head), "tail_in": id_of(tail)}
        for graph, head, tail in zip(*columns, strict=True)
    ]
