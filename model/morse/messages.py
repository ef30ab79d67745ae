"""Message passing with gradients: fused kernels on the CPU, and torch's own operations elsewhere."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag, pad

from kgserve.arrays import Floats
from model.graph.adjacency import Adjacency
from model.jit.simd import SIMD_WIDTH
from model.learning.devices import batch_bytes, upload
from model.morse import kernels

# Fixed, so that sums are taken in the same order whatever the number of threads.
_CHUNKS = 16


class Messages:
    """One graph on one device. `fused=False` takes the CUDA path on any device."""

    def __init__(
        self, adjacency: Adjacency, device: torch.device | str = "cpu", *, fused: bool = True
    ) -> None:
        self.adjacency = adjacency
        self.device = torch.device(device)
        self.fused = fused and self.device.type == "cpu"
        self.chunks = kernels.node_chunks(adjacency, _CHUNKS)

    def tensor(self, array: np.typing.NDArray[Any]) -> Tensor:
        return upload(array, self.device)

    @cached_property
    def degree(self) -> Tensor:
        """`[num_nodes]`, and at least 1."""
        return self.tensor(np.maximum(self.adjacency.degrees(), 1).astype(np.float32))

    @cached_property
    def in_degree(self) -> Tensor:
        """`[num_nodes]`, and at least 1."""
        adjacency = self.adjacency
        incoming = adjacency.group_sizes() * (adjacency.role & 1)
        counts = np.bincount(adjacency.group_nodes(), incoming, adjacency.num_nodes)
        return self.tensor(np.maximum(counts, 1).astype(np.float32))

    def mean_of_roles(self, table: Tensor) -> Tensor:
        """`[num_roles, width]` to `[num_nodes, width]`: the mean over each node's distinct roles."""
        if not self.fused or table.shape[1] % SIMD_WIDTH:
            return _role_means(self._indexes, table)
        result: Tensor = _RoleMeans.apply(table, self._indexes, self.adjacency)  # type: ignore[no-untyped-call]
        return result

    def convolve(
        self, features: Tensor, coefficients: Tensor, bases: Tensor, self_loop: Tensor, scale: Tensor
    ) -> Tensor:
        """`features[node] @ self_loop + scale[node] * sum(features[neighbour] @ W[role])`; `W` mixes the bases.

        features: `[num_nodes, width]`. coefficients: `[num_roles, num_bases]`.
        bases: `[num_bases, width, width]`. self_loop: `[width, width]`. scale: `[num_nodes]`, a constant.
        """
        width = features.shape[1]
        if not self.fused:
            sums = (
                _node_sums(
                    part, _by_role(part, coefficients)[..., None] * _group_sums(part, features)[:, None]
                )
                for part in self._batches(len(bases) * width)
            )
            messages = torch.cat([each.flatten(1) @ bases.flatten(0, 1) for each in sums]) * scale[:, None]
            return torch.addmm(messages, features, self_loop)
        weights = torch.cat([bases, self_loop[None]])
        if spare := -width % SIMD_WIDTH:
            features, weights = pad(features, (0, spare)), pad(weights, (0, spare, 0, spare))
        result: Tensor = _Convolve.apply(features, coefficients, scale, weights, self)  # type: ignore[no-untyped-call]
        return result[:, :width] if spare else result

    def gated_sum(self, features: Tensor, gates: Tensor, scale: Tensor | None = None) -> Tensor:
        """`scale[node] * sum(gates[role] * features[neighbour])`.

        features: `[num_nodes, width]`. gates: `[num_roles, width]`. scale: `[num_nodes]`, a constant.
        """
        width, scale = features.shape[1], features.new_ones(len(features)) if scale is None else scale
        if not self.fused:
            parts = self._batches(width)
            sums = [_node_sums(part, _by_role(part, gates) * _group_sums(part, features)) for part in parts]
            return torch.cat(sums) * scale[:, None]
        if spare := -width % SIMD_WIDTH:
            features, gates = pad(features, (0, spare)), pad(gates, (0, spare))
        result: Tensor = _GatedSum.apply(features, gates, scale, self)  # type: ignore[no-untyped-call]
        return result[:, :width] if spare else result

    @cached_property
    def _indexes(self) -> Any:
        return Adjacency._make(self.tensor(array) for array in self.adjacency)

    def _batches(self, width: int) -> Iterator[Any]:
        """Runs of nodes, each with so few groups that a row of `width` floats for each fits the device."""
        host, whole = self.adjacency, self._indexes
        batch = host.node_start[:-1] // np.int64(max(1, batch_bytes(self.device) // (4 * width)))
        for first, last in pairwise([0, *np.flatnonzero(np.diff(batch)) + 1, host.num_nodes]):
            low, high = host.node_start[[first, last]].tolist()
            start, end = host.group_start[[low, high]].tolist()
            yield Adjacency(
                whole.node_start[first : last + 1] - low,
                whole.role[low:high],
                whole.group_start[low : high + 1] - start,
                whole.neighbour[start:end],
            )


def _by_role(part: Any, table: Tensor) -> Tensor:
    # On CUDA, the gradient of `table[part.role]` adds up each role's many groups one after another.
    return embedding(part.role, table)


def _group_sums(part: Any, features: Tensor) -> Tensor:
    return embedding_bag(part.neighbour, features, part.group_start[:-1], mode="sum")


def _node_sums(part: Any, by_group: Tensor) -> Tensor:
    return torch.segment_reduce(by_group, "sum", offsets=part.node_start, unsafe=True)


def _role_means(whole: Any, table: Tensor) -> Tensor:
    return embedding_bag(whole.role, table, whole.node_start[:-1], mode="mean")


def _arrays(*tensors: Tensor) -> list[Floats]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _RoleMeans(torch.autograd.Function):
    """Torch's own backward pass sorts the groups."""

    @staticmethod
    def forward(context: Any, table: Tensor, indexes: Any, adjacency: Adjacency) -> Tensor:
        context.shape, context.adjacency = table.shape, adjacency
        return _role_means(indexes, table.detach().contiguous())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_table = gradient.new_zeros(context.shape)
        kernels.role_means_backward(context.adjacency, *_arrays(gradient, by_table))
        return by_table, None, None


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, features: Tensor, coefficients: Tensor, scale: Tensor, weights: Tensor, graph: Messages
    ) -> Tensor:
        context.save_for_backward(features, coefficients, scale, weights)
        context.graph, result = graph, features.new_empty(features.shape)
        arrays = _arrays(features, coefficients, scale, weights.flatten(0, 1), result)
        kernels.convolve(graph.adjacency, graph.chunks, *arrays)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, coefficients, scale, weights = context.saved_tensors
        width = features.shape[1]
        by_features = features.new_empty(features.shape)
        by_coefficients = features.new_zeros(_CHUNKS, *coefficients.shape)
        by_weights = features.new_zeros(_CHUNKS, width, len(weights) * width)
        abreast, transposed = weights[:-1].transpose(0, 1).flatten(1), weights.mT.flatten(0, 1)
        kernels.convolve_backward(
            context.graph.adjacency,
            context.graph.chunks,
            *_arrays(features, coefficients, scale, abreast, transposed),
            *_arrays(gradient, by_features, by_coefficients, by_weights),
        )
        by_weights = by_weights.sum(0).view(width, -1, width).transpose(0, 1)
        return by_features, by_coefficients.sum(0), None, by_weights, None


class _GatedSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, gates: Tensor, scale: Tensor, graph: Messages) -> Tensor:
        gates = gates.contiguous()
        context.save_for_backward(features, gates, scale)
        context.graph, result = graph, features.new_empty(features.shape)
        kernels.gated_sums(graph.adjacency, graph.chunks, *_arrays(features, gates, scale, result))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, gates, scale = context.saved_tensors
        adjacency, wanted = context.graph.adjacency, context.needs_input_grad[0]
        # Each chunk has a table of its own, so a graph with few groups to a role takes few chunks.
        count = min(2 + len(adjacency.role) // (32 * len(gates)) * 2, _CHUNKS)
        by_features = features.new_empty(len(features) * wanted, features.shape[1])
        by_gates = gates.new_zeros(count, *gates.shape)
        arrays = _arrays(features, gates, scale, gradient, by_features, by_gates)
        kernels.gated_sums_backward(adjacency, kernels.node_chunks(adjacency, count), *arrays)
        return by_features if wanted else None, by_gates.sum(0), None, None
