"""The binary form of a reply: a safetensors file, with the reply's other fields as JSON in its metadata."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from kgserve.errors import TooLarge

Arrays = Mapping[str, np.typing.NDArray[Any]]

_MOST_PADDED_CHARACTERS = 16_000_000


def pack(fields: Mapping[str, Any], arrays: Arrays) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {"kgserve": orjson.dumps(fields).decode()})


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


def unpack(content: bytes) -> tuple[dict[str, Any], Arrays]:
    header = orjson.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return orjson.loads(header["__metadata__"]["kgserve"]), safetensors.numpy.load(content)
