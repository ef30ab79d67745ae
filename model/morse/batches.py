"""Equation 17: the vectors of many small graphs, which are the disjoint parts of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numba
import numpy as np
import torch

from kgserve.arrays import Floats, Hashes, Ints
from kgserve.progress import Progress, silent
from model.graph.adjacency import build_adjacency
from model.morse.messages import Messages
from model.morse.network import MorsE
from model.morse.weights import Weights

# The numbers of one pass's vectors. On the CPU a layer should stay in the cache.
_CPU_NUMBERS, _GPU_NUMBERS = 2**19, 2**24


def embed_batch(
    weights: Weights,
    triples: Ints,
    entity_hashes: Hashes,
    node_start: Ints,
    device: str = "cpu",
    progress: Progress = silent,
) -> Floats:
    """`[num_nodes, dim]`, for weights with the batch's relations. Memory is bounded by cutting between graphs.

    triples: `[num_triples, 3]`, sorted. entity_hashes: `[num_nodes]`. node_start: `[num_graphs + 1]`.
    """
    dim, model = weights.architecture.dim, MorsE(weights).to(device)
    vectors = np.empty((len(entity_hashes), dim), np.float32)
    passes = node_start * dim // (_CPU_NUMBERS if device == "cpu" else _GPU_NUMBERS)
    cuts = np.unique([*node_start[np.unique(passes, return_index=True)[1]], len(vectors)])
    rows = np.searchsorted(triples[:, 0], cuts)
    with torch.inference_mode(), _one_thread():
        for (start, end), (first, last) in zip(pairwise(cuts.tolist()), pairwise(rows), strict=True):
            progress("embedding", start / len(vectors))
            part = triples[first:last] - np.array([start, 0, start], np.int32)
            graph = Messages(build_adjacency(part, end - start, len(weights.relations)), device)
            vectors[start:end] = model(graph, entity_hashes[start:end]).entities.cpu().numpy()
    return vectors


@contextmanager
def _one_thread() -> Iterator[None]:
    """Passes are so short that threads would mostly wait for each other, on cores that the gateway needs."""
    before = torch.get_num_threads(), numba.get_num_threads()
    try:
        torch.set_num_threads(1)
        numba.set_num_threads(1)
        yield
    finally:
        numba.set_num_threads(before[1])
        torch.set_num_threads(before[0])
