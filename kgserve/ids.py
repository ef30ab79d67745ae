"""The ids of tenants, graphs, models and jobs, and their place in a path."""

import re
import secrets
import time

from kgserve.errors import InvalidInput

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
ID_RULE = "An id is 1 to 64 letters, digits, '_', '-' or '.', starting with a letter or digit."


def check_id(text: str) -> str:
    if not ID.fullmatch(text):
        raise InvalidInput(f"{text[:80]!r} is not an id. {ID_RULE}")
    return text


def new_id() -> str:
    """A unique id; later ones sort later."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(4)}"


def to_segment(text: str) -> str:
    """An id as a path segment. Capitals are escaped, as some file systems ignore letter case."""
    return re.sub("[A-Z]", lambda capital: "!" + capital[0].lower(), check_id(text))


def from_segments(segments: list[str]) -> list[str]:
    """The sorted ids that `segments` stand for; anything else that lies in the folder is left out."""
    names = (re.sub("!([a-z])", lambda escaped: escaped[1].upper(), segment) for segment in segments)
    return sorted(name for name in names if ID.fullmatch(name))
