"""Which parts of a JSON document are rows, and which only hold them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from kgserve.files import headers

Keys = tuple[str, ...]

_NESTED = {dict, list}
_LIST_NAMES = {*headers.EDGE_TABLES, *headers.NODE_TABLES}


def wraps_edges(record: dict[str, Any], chosen: set[str]) -> bool:
    """Whether a member of a list only holds edges, as a document holds the triples found in it."""
    if _NESTED.isdisjoint(map(type, record.values())) or _has_ends(keys := tuple(record)):
        return False
    words = _plain_keys(keys)
    is_row = (words - _LIST_NAMES) & chosen or not words.isdisjoint(headers.SURE_RELATION)
    # The parts of a node, such as its start and end dates, are not edges.
    return not is_row and _holds_edges(record, deep=words.isdisjoint(headers.NAME))


def keyed_rows(value: dict[str, Any], path: Keys) -> Iterable[Any] | None:
    """The rows of an object that is itself a table: one record, a list for each column, or members keyed by id."""
    members, kinds = list(value.values()), set(map(type, value.values()))
    words = set(map(headers.plain, value)) if len(value) < 100 else set()
    named = len(words & headers.KNOWN) >= min(2, len(value)) and words.isdisjoint(headers.EDGE_TABLES)
    if named and (kinds == {list} or (kinds == {dict} and all(map(str.isdecimal, members[0])))):
        columns = [list(each.values()) if type(each) is dict else each for each in members]
        if len(set(map(len, columns))) == 1 and not any(map(is_nested, columns[0])):
            return (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))
    if (
        named
        and not path
        and not _holds_edges(value, deep=False)
        and (_has_ends(tuple(value)) or str in kinds)
    ):
        return None if any(map(_is_records, members)) and not _has_ends(tuple(value)) else [value]
    if kinds == {dict}:
        flat = any(not all(map(is_nested, each.values())) for each in members)
        wraps = any(_holds_edges(each, deep=False) or "columns" in each for each in members)
        return ({"_id": key} | each for key, each in value.items()) if flat and not wraps else None
    if kinds == {list} and words.isdisjoint(_LIST_NAMES):
        pairs = [(key, item) for key, items in value.items() for item in items]
        if all(type(item) is str for _, item in pairs) and (not path or len(value) > 1):
            adjacent = any(item in value for _, item in pairs)
            names = ("source", "target") if adjacent else ("key", "value")
            return (dict(zip(names, pair, strict=True)) for pair in pairs)
        adjacent = all(type(item) is list and len(item) == 2 for _, item in pairs)
        if adjacent and (path or any(str(item[1]) in value for _, item in pairs)):
            return ([key, *item] for key, item in pairs)
    if kinds.isdisjoint(_NESTED) and (not path or path[-1] in headers.NODE_TABLES):
        return ({"key": key, "value": each} for key, each in value.items())
    return None


def _holds_edges(record: dict[str, Any], *, deep: bool) -> bool:
    for key, value in record.items():
        if type(value) is list:
            named = key.lower() in headers.EDGE_TABLES and all(map(is_nested, value[:1]))
            if named or (value and type(value[0]) is dict and _has_ends(tuple(value[0]))):
                return True
        elif deep and type(value) is dict and (_has_ends(tuple(value)) or _holds_edges(value, deep=True)):
            return True
    return False


@lru_cache(256)
def _plain_keys(keys: Keys) -> frozenset[str]:
    return frozenset(map(headers.plain, keys))


@lru_cache(256)
def _has_ends(keys: Keys) -> bool:
    return bool(headers.find_ends(keys))


def is_nested(value: Any) -> bool:
    return type(value) in _NESTED


def _is_records(value: Any) -> bool:
    return type(value) is dict or (type(value) is list and any(map(is_nested, value[:1])))
