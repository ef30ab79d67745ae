"""Message passing with gradients: fused kernels on the CPU, and torch's own operations elsewhere."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from kgserve.arrays import Floats
from model.adjacency import Adjacency
from model.devices import batch_bytes
from model.lanes import LANES
from model.morse import kernels


class Messages:
    """One graph on one device. `fused=False` takes the CUDA path on any device."""

    def __init__(
        self, adjacency: Adjacency, device: torch.device | str = "cpu", *, fused: bool = True
    ) -> None:
        self.adjacency = adjacency
        self.device = torch.device(device)
        self.fused = fused and self.device.type == "cpu"
        self.chunks = kernels.node_chunks(adjacency)

    def tensor(self, array: np.typing.NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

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
        return embedding_bag(self._indexes.role, table, self._indexes.node_start[:-1], mode="mean")

    def convolve(self, features: Tensor, coefficients: Tensor, bases: Tensor, scale: Tensor) -> Tensor:
        """`scale[node] * sum(features[neighbour] @ W[role])`, where `W[role]` mixes the bases.

        features: `[num_nodes, width]`. coefficients: `[num_roles, num_bases]`.
        bases: `[num_bases, width, width]`. scale: `[num_nodes]`, a constant.
        """
        width = features.shape[1]
        if not self.fused:
            sums = (
                _node_sums(part, coefficients[part.role, :, None] * _group_sums(part, features)[:, None])
                for part in self._batches(len(bases) * width)
            )
            return torch.cat([each.flatten(1) @ bases.flatten(0, 1) for each in sums]) * scale[:, None]
        if spare := -width % LANES:
            features, bases = pad(features, (0, spare)), pad(bases, (0, spare, 0, spare))
        result: Tensor = _Convolve.apply(features, coefficients, bases, scale, self)  # type: ignore[no-untyped-call]
        return result[:, :width] if spare else result

    def gated_sum(self, features: Tensor, gates: Tensor, scale: Tensor | None = None) -> Tensor:
        """`scale[node] * sum(gates[role] * features[neighbour])`.

        features: `[num_nodes, width]`. gates: `[num_roles, width]`. scale: `[num_nodes]`, a constant.
        """
        width, scale = features.shape[1], features.new_ones(len(features)) if scale is None else scale
        if not self.fused:
            parts = self._batches(width)
            sums = [_node_sums(part, gates[part.role] * _group_sums(part, features)) for part in parts]
            return torch.cat(sums) * scale[:, None]
        if spare := -width % LANES:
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


def _group_sums(part: Any, features: Tensor) -> Tensor:
    return embedding_bag(part.neighbour, features, part.group_start[:-1], mode="sum")


def _node_sums(part: Any, by_group: Tensor) -> Tensor:
    return torch.segment_reduce(by_group, "sum", offsets=part.node_start, unsafe=True)


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


def _from_other_end(by_role: Tensor) -> Tensor:
    return torch.unflatten(by_role, 0, (-1, 2)).flip(1).flatten(0, 1)


def _blocks(graph: Messages, features: Tensor, coefficients: Tensor, scale: Tensor) -> Tensor:
    blocks = features.new_empty(len(features), coefficients.shape[1] * features.shape[1])
    kernels.basis_blocks(graph.adjacency, graph.chunks, *map(_array, (features, coefficients, scale, blocks)))
    return blocks


def _gated_sums(graph: Messages, features: Tensor, gates: Tensor, scale: Tensor) -> Tensor:
    sums = features.new_empty(features.shape)
    kernels.gated_sums(graph.adjacency, graph.chunks, *map(_array, (features, gates, scale, sums)))
    return sums


def _role_products(graph: Messages, features: Tensor, own: Tensor, num_roles: int) -> Tensor:
    # Each chunk has a table of its own, so a graph with few edges to a role takes few chunks.
    stride = 8 if len(graph.adjacency.role) < 512 * num_roles else 1
    chunks = graph.chunks[::stride].copy()
    products = own.new_zeros((len(chunks) - 1) * num_roles, own.shape[1])
    kernels.role_products(graph.adjacency, chunks, *map(_array, (features, own, products)))
    return torch.unflatten(products, 0, (-1, num_roles)).sum(0)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, features: Tensor, coefficients: Tensor, bases: Tensor, scale: Tensor, graph: Messages
    ) -> Tensor:
        context.save_for_backward(features, coefficients, bases, scale)
        context.graph = graph
        return _blocks(graph, features, coefficients, scale) @ bases.flatten(0, 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, coefficients, bases, scale = context.saved_tensors
        gradient = gradient * scale[:, None]
        side_by_side = bases.transpose(0, 1).flatten(1)
        blocks = _blocks(context.graph, gradient, _from_other_end(coefficients), torch.ones_like(scale))
        products = _role_products(context.graph, gradient, features @ side_by_side, len(coefficients))
        return (
            blocks @ side_by_side.T,
            _from_other_end(products.unflatten(1, (len(bases), -1)).sum(2)),
            (features.T @ blocks).unflatten(1, (len(bases), -1)).transpose(0, 1),
            None,
            None,
        )


class _GatedSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, gates: Tensor, scale: Tensor, graph: Messages) -> Tensor:
        context.save_for_backward(features, gates, scale)
        context.graph = graph
        return _gated_sums(graph, features, gates, scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, gates, scale = context.saved_tensors
        gradient, by_features = gradient * scale[:, None], None
        if context.needs_input_grad[0]:
            by_features = _gated_sums(context.graph, gradient, _from_other_end(gates), torch.ones_like(scale))
        return by_features, _role_products(context.graph, features, gradient, len(gates)), None, None
