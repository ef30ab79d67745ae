"""Arrays on disk, as safetensors."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

Arrays = dict[str, np.typing.NDArray[Any]]

_DTYPES = {
    "F16": np.float16,
    "F32": np.float32,
    "F64": np.float64,
    "I32": np.int32,
    "I64": np.int64,
    "U64": np.uint64,
}


def to_bytes(arrays: Mapping[str, np.typing.NDArray[Any]], header: str) -> bytes:
    return safetensors.numpy.save(_contiguous(arrays), {"kgserve": header})


def save_arrays(path: Path, arrays: Mapping[str, np.typing.NDArray[Any]], header: str) -> None:
    # The library makes its file private, and a gateway may run as another user than the worker.
    path.touch()
    mode = path.stat().st_mode
    safetensors.numpy.save_file(_contiguous(arrays), path, {"kgserve": header})
    path.chmod(mode)


def map_arrays(source: Path | bytes) -> tuple[Arrays, str]:
    """The arrays and header of a file of our own. The library copies what it reads; this maps it."""
    data = (
        np.asarray(np.memmap(source, mode="c")) if isinstance(source, Path) else np.array(memoryview(source))
    )
    start = 8 + int(data[:8].view("<u8")[0])
    layout = json.loads(data[8:start].tobytes())
    header = layout.pop("__metadata__")["kgserve"]
    arrays = {
        name: data[start:][slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in layout.items()
    }
    return arrays, header


def _contiguous(arrays: Mapping[str, np.typing.NDArray[Any]]) -> Arrays:
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}
