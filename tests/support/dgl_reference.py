"""MorsE's layers built on DGL: the speed baseline, and the independent oracle of the tests."""

import dgl
import torch
from dgl.nn import RelGraphConv


class DglMorsE(torch.nn.Module):
    """The structure part of `weights` (equations 1 to 3)."""

    def __init__(self, weights):
        super().__init__()
        shape = self.shape = weights.architecture
        arrays = {name: torch.tensor(array) for name, array in weights.arrays.items()}
        ends, coefficients, _, _ = (arrays["roles"] + arrays["shared_role"]).split(shape.role_columns, 1)
        self.ends = torch.nn.Parameter(ends.clone())
        self.join = torch.nn.Parameter(arrays["jumping_knowledge"])
        self.layers = torch.nn.ModuleList()
        for number, mix in enumerate(coefficients.split(shape.bases, 1)):
            layer = RelGraphConv(
                shape.width, shape.width, len(ends), "basis", shape.bases, activation=torch.relu
            )
            layer.linear_r.W.data, layer.linear_r.coeff.data = arrays["bases"][number], mix.clone()
            layer.loop_weight.data, layer.h_bias.data = arrays["self_loops"][number], arrays["biases"][number]
            self.layers.append(layer)

    def forward(self, triples, num_nodes, *, presorted=False):
        """With `presorted`, edges are sorted by type for DGL's other, segmented, matrix product."""
        heads, relations, tails = torch.from_numpy(triples).long().T
        sources, targets = torch.cat([tails, heads]), torch.cat([heads, tails])
        roles = torch.cat([2 * relations, 2 * relations + 1])
        if presorted:
            roles, order = roles.sort()
            sources, targets = sources[order], targets[order]
        graph = dgl.graph((sources, targets), num_nodes=num_nodes)
        held = torch.zeros(num_nodes, len(self.ends)).index_put_((targets, roles), torch.tensor(1.0))
        features = [held @ self.ends / held.sum(1, keepdim=True).clamp(min=1)]
        if not self.shape.inverse_edges:
            incoming = roles % 2 == 1
            targets, roles = targets[incoming], roles[incoming]
            graph = dgl.graph((sources[incoming], targets), num_nodes=num_nodes)
        norm = (1 / graph.in_degrees().clamp(min=1))[targets, None]
        for layer in self.layers:
            features.append(layer(graph, features[-1], roles, norm, presorted=presorted))
        return torch.cat(features, 1) @ self.join
