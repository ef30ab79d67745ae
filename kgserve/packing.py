"""Arrays with a JSON header, as safetensors: in replies, in the queue and on disk."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from kgserve.errors import TooLarge

Arrays = dict[str, np.typing.NDArray[Any]]

_MOST_PADDED_CHARACTERS = 16_000_000
_DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{bits}": f"<{kind}{bits // 8}" for kind in "fiu" for bits in (8, 16, 32, 64)
}


def pack(fields: Mapping[str, Any], arrays: Arrays) -> bytes:
    return safetensors.numpy.save(*_parts(fields, arrays))


def save_packed(path: Path, fields: Mapping[str, Any], arrays: Arrays) -> None:
    # The library makes its file private, and a gateway may run as another user than the worker.
    path.touch()
    mode = path.stat().st_mode
    contiguous, metadata = _parts(fields, arrays)
    safetensors.numpy.save_file(contiguous, path, metadata)
    path.chmod(mode)


def unpack(source: Path | bytes) -> tuple[dict[str, Any], Arrays]:
    """The fields and arrays of a file of our own. The library copies what it reads; this maps it."""
    data = (
        np.asarray(np.memmap(source, mode="c")) if isinstance(source, Path) else np.array(memoryview(source))
    )
    start = 8 + int(data[:8].view("<u8")[0])
    layout = orjson.loads(data[8:start].tobytes())
    fields = orjson.loads(layout.pop("__metadata__")["kgserve"])
    arrays = {
        name: data[start:][slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in layout.items()
    }
    return fields, arrays


def pack_npz(about: Mapping[str, Any], texts: Mapping[str, list[str]], arrays: Arrays) -> bytes:
    """The same for `numpy.load`, in which lists of text are arrays too."""
    for name, each in texts.items():
        if len(each) * max(map(len, each), default=0) > _MOST_PADDED_CHARACTERS:
            raise TooLarge(
                f"npz pads {name} to the longest, which makes over {_MOST_PADDED_CHARACTERS:,} characters. "
                "Ask for fewer, or for format=safetensors."
            )
    file = io.BytesIO()
    np.savez(file, **{**about, **{name: np.array(each, str) for name, each in texts.items()}, **arrays})
    return file.getvalue()


def _parts(fields: Mapping[str, Any], arrays: Arrays) -> tuple[Arrays, dict[str, str]]:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return contiguous, {"kgserve": orjson.dumps(fields).decode()}
