"""Receiving a file, as the raw body or a multipart field, without holding it in memory."""

import hashlib
import shutil
from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile

from kgserve.errors import InvalidInput
from service.routing import Call

_FILE = {"type": "string", "format": "binary"}
UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str | None

    def digest(self) -> bytes:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()


@asynccontextmanager
async def receive_file(call: Call, filename: str | None = None) -> AsyncIterator[Upload]:
    """The uploaded file in a scratch folder; `filename` overrides the name that a multipart field gives."""
    await to_thread(call.tenant.check_quota, call.gateway.settings.max_tenant_bytes)
    with call.tenant.blobs.scratch() as folder:
        path = folder / "upload"
        with path.open("wb") as file:
            if call.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                async with call.form(max_files=1, max_fields=16) as form:
                    if stray := sorted(set(form) - {"file"}):
                        raise InvalidInput(
                            f"Unknown multipart field {stray[0][:80]!r}. "
                            "Send the file as the field 'file', and options in the query."
                        )
                    if not isinstance(field := form.get("file"), UploadFile):
                        raise InvalidInput(
                            "The multipart field 'file' must be a file, as in curl -F file=@PATH."
                        )
                    await to_thread(lambda: shutil.copyfileobj(field.file, file))
                    filename = filename or field.filename
            else:
                async for chunk in call.stream():
                    await to_thread(file.write, chunk)
        yield Upload(path, filename)
