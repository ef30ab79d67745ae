"""Comparing a reply with one that was written down."""

import pytest


def leaves(value, path=()):
    if isinstance(value, list):
        yield (*path, "length"), len(value)
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def differences(written, real, *, tolerance):
    """Where `real` departs from `written`, with both values. It may have more fields."""
    found = dict(leaves(real))
    return {
        path: (value, found.get(path, "missing"))
        for path, value in leaves(written)
        if found.get(path, "missing") != pytest.approx(value, abs=tolerance)
    }
