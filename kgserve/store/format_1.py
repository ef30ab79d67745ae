"""Checks for the folders of format 1, which have no checksums.

Each file must parse, and each index must lie within what it points into, so that no kernel leaves its arrays. A
changed letter or vector passes. The names here are those that format 1 wrote, whatever the code calls them now.
"""

from pathlib import Path

import numpy as np
import orjson
import polars as pl
import safetensors

from kgserve.arrays import Ints
from kgserve.packing import Arrays, unpack
from kgserve.store.integrity import parsing
from kgserve.store.records import Folder

# No count or weight comes near this, and products of a few such numbers stay finite.
_LARGEST = 1e12


def check_structure(folder: Folder, local: Path) -> None:
    sizes: dict[str, int] = {}
    # The tables of names first, as the other files point into them.
    for name in sorted(folder.files, key=lambda name: not name.endswith(".arrow")):
        path = local / name
        with parsing(f"{folder.key}/{name}"):
            if path.suffix == ".arrow":
                sizes[path.stem] = _check_table(path)
            elif path.suffix == ".json":
                orjson.loads(path.read_bytes())
            elif path.suffix == ".npy":
                _check_triples(np.load(path, mmap_mode="r"), sizes["entities"], sizes["relations"])
            else:
                with safetensors.safe_open(path, "numpy"):
                    fields, arrays = unpack(path)
                if path.stem == "predictor":
                    shape = fields["architecture"]
                    dim = shape["structure_dim"] + shape["identity_dim"]
                    _check_predictor(arrays, sizes["entities"], 2 * sizes["relations"], dim)


def _check_table(path: Path) -> int:
    # Polars trusts a file's lengths, and ends the process if one is too large to allocate.
    import pyarrow.ipc

    content = path.read_bytes()
    try:
        pyarrow.ipc.open_file(content).read_all().validate(full=True)
    except (OSError, pyarrow.ArrowException) as error:
        raise ValueError(error) from None
    names = pl.read_ipc(content)["name"]
    _require(path.stem == "labels" or (names.is_sorted() and not names.has_nulls()))
    return len(names)


def _check_triples(triples: Ints, entities: int, relations: int) -> None:
    _require(triples.dtype == np.int32 and triples.ndim == 2 and triples.shape[1] == 3)
    for column, count in zip(triples.T, (entities, relations, entities), strict=True):
        _within(column, 0, count)


def _check_predictor(stored: Arrays, nodes: int, roles: int, dim: int) -> None:
    arrays = {name.removeprefix("index."): array for name, array in stored.items()}
    for name, array in stored.items():
        if array.dtype.kind == "f":
            _within(array, 0 if name.startswith("index.") else -_LARGEST, _LARGEST)
    _require(arrays["vectors"].shape == (nodes, dim) and arrays["role_vectors"].shape == (roles, dim))
    _within(arrays["budget"], 8_000, 50_001)
    _require(np.array_equal(arrays["inverse"] >> 1, np.arange(roles) >> 1))
    for starts, rows, items, count in (
        ("adjacency.node_start", nodes, "adjacency.role", roles),
        ("adjacency.group_start", len(arrays["adjacency.role"]), "adjacency.neighbour", nodes),
        ("profiles.pair_start", roles, "profiles.pair_role", roles),
        ("profiles.popular_start", roles, "profiles.popular", nodes),
        ("rules.rule_start", len(arrays["rules.body_key"]), "rules.role", roles),
    ):
        start = arrays[starts]
        _require((len(start), start[0], start[-1]) == (rows + 1, 0, len(arrays[items])))
        _require(bool((start[1:] >= start[:-1]).all()))
        _within(arrays[items], 0, count)
    for slots, keys in (("rules.slots", "rules.body_key"), ("profiles.twin_slots", "profiles.twin_key")):
        _within(arrays[slots], -1, len(arrays[keys]))
    _check_mirrors(arrays, nodes)


def _check_mirrors(arrays: Arrays, nodes: int) -> None:
    """Each edge names the group that holds it from the other end, so the two must agree."""
    role, start, mirror = (
        arrays[name] for name in ("adjacency.role", "adjacency.group_start", "traits.of_edge")
    )
    _within(mirror, 0, len(role))
    owner = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(arrays["adjacency.node_start"]))
    _require(np.array_equal(owner[mirror], arrays["adjacency.neighbour"]))
    _require(np.array_equal(np.bincount(mirror, minlength=len(role)), np.diff(start)))
    _require(np.array_equal(role[mirror[start[:-1]]], arrays["inverse"][role]))


def _within(values: np.typing.NDArray[np.number], low: float, end: float) -> None:
    _require(not values.size or bool(low <= values.min() and values.max() < end))


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("The arrays contradict each other.")
