"""A MorsE model's weights, apart from torch: made anew, stored, and matched to a graph's relations by name."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl
import safetensors
from pydantic import BaseModel, ValidationError

from kgserve.arrays import Floats, Ints
from kgserve.errors import InvalidInput
from kgserve.packing import Arrays, save_packed
from model.graph.hashing import hash_names, random_signs
from model.morse.architecture import Architecture
from model.results import ModelCard

# Self-adapting under the paper's preset tunes H as well: an offset for each entity, found by its name's hash.
ADAPTED_ENTITIES, ENTITY_OFFSETS = "adapted_entities", "entity_offsets"


class _Header(BaseModel):
    format: Literal[1]
    architecture: Architecture
    relations: list[str]
    card: ModelCard


@dataclass(frozen=True)
class Weights:
    """`arrays` are those of `Architecture.shapes`; rows `2 * i` and `2 * i + 1` of `roles` are `relations[i]`."""

    architecture: Architecture
    relations: list[str]
    arrays: Arrays
    card: ModelCard

    @classmethod
    def untrained(cls, architecture: Architecture, seed: int = 0) -> Self:
        """A random start that knows no relation."""
        random = np.random.default_rng(seed)
        arrays = {name: np.zeros(shape, np.float32) for name, shape in architecture.shapes(0).items()}
        for name, gain in (("bases", 0.7), ("self_loops", 0.85), ("jumping_knowledge", 0.9)):
            arrays[name][:] = random.normal(0, gain / np.sqrt(arrays[name].shape[-2]), arrays[name].shape)
        arrays["hop_weights"][:] = 1
        arrays["shared_role"][_identity_column(architecture) :] = 1
        card = ModelCard(
            preset=architecture.preset,
            decoder=architecture.decoder,
            dim=architecture.dim,
            relations=0,
            space=_space(arrays),
            sources=[],
            steps=0,
        )
        return cls(architecture, [], arrays, card)

    def positions(self, relations: Sequence[str]) -> Ints:
        """Where each of `relations` is among the model's own, or -1."""
        known = {name: position for position, name in enumerate(self.relations)}
        return np.array([known.get(name, -1) for name in relations], np.int64)

    def for_relations(self, relations: Sequence[str]) -> Self:
        """The model with exactly these relations. An unknown one gets a start seeded by its name."""
        positions = self.positions(relations)
        rows = _unknown_rows(self.architecture, relations)
        rows[positions >= 0] = self.arrays["roles"].reshape(-1, *rows.shape[1:])[positions[positions >= 0]]
        arrays = self.arrays | {"roles": rows.reshape(-1, rows.shape[2])}
        card = self.card.model_copy(update={"relations": len(relations)})
        return replace(self, relations=list(relations), arrays=arrays, card=card)

    def extended(self, other: "Weights") -> Self:
        """The model with the relations of `other` as well, which is the same in all else."""
        joined = self.for_relations(sorted({*self.relations, *other.relations}))
        rows = joined.arrays["roles"].reshape(len(joined.relations), -1)
        rows[joined.positions(other.relations)] = other.arrays["roles"].reshape(len(other.relations), -1)
        return joined.trained(joined.arrays)

    def resized(self, architecture: Architecture) -> Self:
        """A start of another shape, which keeps whatever layers fit."""
        start = self.untrained(architecture)
        fitting = {
            name: array for name, array in self.arrays.items() if array.shape == start.arrays[name].shape
        }
        return start.trained(start.arrays | fitting)

    def trained(self, arrays: Arrays, **card: object) -> Self:
        """The model with new values, and so a new space."""
        return replace(
            self, arrays=arrays, card=self.card.model_copy(update={"space": _space(arrays)} | card)
        )

    def save(self, path: Path) -> None:
        header = _Header(format=1, architecture=self.architecture, relations=self.relations, card=self.card)
        save_packed(path, header.model_dump(mode="json"), self.arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that may come from anywhere."""
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = _Header.model_validate_json((file.metadata() or {}).get("kgserve", "{}"))
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a mapping)
        except (safetensors.SafetensorError, TypeError) as error:
            raise InvalidInput(
                f"The weights are not a safetensors file of a kgserve model: {error}."
            ) from error
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InvalidInput(
                f"The weights lack a valid kgserve header ({where}: {problem['msg']})."
            ) from error
        _check(header, arrays)
        return cls(header.architecture, header.relations, arrays, header.card)


def read_card(path: Path) -> ModelCard:
    return Weights.load(path).card


def _identity_column(architecture: Architecture) -> int:
    return sum(architecture.role_columns[:2]) + architecture.structure_dim


def _unknown_rows(architecture: Architecture, relations: Sequence[str]) -> Floats:
    """`[len(relations), 2, row]`. The identity part starts alike for every relation."""
    rows = np.zeros((len(relations), 2, sum(architecture.role_columns)), np.float32)
    columns = _identity_column(architecture)
    signs = random_signs(hash_names(pl.Series(relations, dtype=pl.String)), 2 * columns)
    rows[:, :, :columns] = 0.3 * signs.reshape(-1, 2, columns)
    return rows


def _space(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]


def _check(header: _Header, arrays: Arrays) -> None:
    architecture = header.architecture
    expected = architecture.shapes(len(header.relations))
    if ADAPTED_ENTITIES in arrays:
        count = arrays[ADAPTED_ENTITIES].size
        expected |= {ADAPTED_ENTITIES: (count,), ENTITY_OFFSETS: (max(count, 1), architecture.width)}
    for name in sorted(expected.keys() | arrays.keys()):
        shape = arrays[name].shape if name in arrays else "absent"
        if shape != expected.get(name):
            raise InvalidInput(
                f"The weights' tensor {name!r} should be {expected.get(name, 'absent')}, not {shape}."
            )
        dtype = np.dtype(np.uint64 if name == ADAPTED_ENTITIES else np.float32)
        if arrays[name].dtype != dtype or not np.isfinite(arrays[name]).all():
            raise InvalidInput(f"The weights' tensor {name!r} must hold finite {dtype} values.")
    if header.card.dim != architecture.dim:
        raise InvalidInput(f"The weights' card says dim {header.card.dim}, but they have {architecture.dim}.")
