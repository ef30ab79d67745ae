"""Choosing where torch runs."""

import re

import torch

from kgserve.errors import InvalidInput


def resolve_device(name: str) -> str:
    """`auto`, `cpu`, `cuda` or `cuda:N`, as the name of a device that is there."""
    count = torch.cuda.device_count()
    if name in ("auto", "cpu"):
        return "cuda:0" if name == "auto" and count else "cpu"
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not match:
        raise InvalidInput(f"Unknown device {name!r}: use auto, cpu or cuda:N.")
    number = int(match[1] or 0)
    if number >= count:
        raise InvalidInput(f"There is no device {name!r}: torch sees {count} CUDA devices.")
    return f"cuda:{number}"
