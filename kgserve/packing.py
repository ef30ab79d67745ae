"""The binary form of a reply: a safetensors file, with the reply's other fields as JSON in its metadata."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

Arrays = Mapping[str, np.typing.NDArray[Any]]


def pack(fields: Mapping[str, Any], arrays: Arrays) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {"kgserve": orjson.dumps(fields).decode()})


def unpack(content: bytes) -> tuple[dict[str, Any], Arrays]:
    header = orjson.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return orjson.loads(header["__metadata__"]["kgserve"]), safetensors.numpy.load(content)
