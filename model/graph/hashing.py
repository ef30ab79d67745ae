"""Hashes that depend on names alone, so they stay the same as a graph changes."""

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Hashes, Ints
from model.jit.compiling import inlined, kernel
from model.jit.dense import empty_matrix


@inlined
def mix(value: np.uint64) -> np.uint64:
    """The SplitMix64 step: each bit of the result depends on every bit of `value`."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def hash_names(names: pl.Series) -> Hashes:
    """`[len(names)]`. Polars' own hash may change between its releases, and stored vectors must not."""
    text = np.frombuffer(bytearray(names.str.join("").item().encode()), np.uint8)
    return _hash_texts(text, names.str.len_bytes().to_numpy().astype(np.int64))


@kernel
def hash_triples(triples: Ints, entity_hashes: Hashes, relation_hashes: Hashes, seed: int) -> Hashes:
    hashes = np.empty(len(triples), np.uint64)
    for row in range(len(triples)):
        value = mix(entity_hashes[triples[row, 0]] + np.uint64(seed))
        value = mix(value ^ relation_hashes[triples[row, 1]])
        hashes[row] = mix(value ^ entity_hashes[triples[row, 2]])
    return hashes


@kernel
def _hash_texts(text: np.typing.NDArray[np.uint8], lengths: Ints) -> Hashes:
    hashes = np.empty(len(lengths), np.uint64)
    start = 0
    for row in range(len(lengths)):
        value = np.uint64(0xCBF29CE484222325)  # FNV-1a
        for position in range(start, start + lengths[row]):
            value = (value ^ np.uint64(text[position])) * np.uint64(0x100000001B3)
        hashes[row] = mix(value)
        start += lengths[row]
    return hashes


@kernel
def random_signs(hashes: Hashes, width: int) -> Floats:
    """`[len(hashes), width]` of -1 and 1, each row drawn from its hash."""
    signs = empty_matrix(len(hashes), width)
    for row in range(len(hashes)):
        bits = hashes[row]
        for start in range(0, width, 64):
            bits = mix(bits)
            for bit in range(min(64, width - start)):
                signs[row, start + bit] = np.int32((bits >> np.uint64(bit)) & np.uint64(1)) * 2 - 1
    return signs
