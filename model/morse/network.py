"""The MorsE model: INIT, MODULATE, and an identity part that tells entities of equal structure apart."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from kgserve.arrays import Floats, Hashes, Ints
from kgserve.packing import Arrays
from model.graph.adjacency import Adjacency
from model.graph.hashing import random_signs
from model.morse.architecture import MARGIN
from model.morse.decoders import question_vectors, uses_distance
from model.morse.messages import Messages
from model.morse.weights import ADAPTED_ENTITIES, ENTITY_OFFSETS, Weights

# The length of the identity part, whose square is the temperature that training starts from.
_IDENTITY_NORM = 8**0.5


class ForwardPass(NamedTuple):
    """`entities`: `[num_nodes, dim]`. `roles`: `[num_roles, dim]`, the relation vector of each direction."""

    entities: Tensor
    roles: Tensor


class MorsE(nn.Module):
    roles: Tensor
    shared_role: Tensor
    bases: Tensor
    self_loops: Tensor
    biases: Tensor
    jumping_knowledge: Tensor
    hop_weights: Tensor
    entity_offsets: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.architecture = weights.architecture
        self.adapted_entities = weights.arrays.get(ADAPTED_ENTITIES)
        for name, array in sorted(weights.arrays.items()):
            if name != ADAPTED_ENTITIES:
                self.register_parameter(name, nn.Parameter(torch.tensor(array)))
        if self.architecture.is_paper:  # its equations have neither
            self.shared_role.requires_grad_(False)
            self.biases.requires_grad_(False)

    def arrays(self) -> Arrays:
        arrays = {name: value.detach().cpu().numpy().copy() for name, value in self.named_parameters()}
        return arrays if self.adapted_entities is None else arrays | {ADAPTED_ENTITIES: self.adapted_entities}

    def forward(
        self,
        graph: Messages,
        entity_hashes: Hashes,
        relations: Ints | None = None,
        *,
        nodes: Tensor | None = None,
        signs: Tensor | None = None,
    ) -> ForwardPass:
        """Equation 6, for all nodes or just `nodes`.

        `relations`: the model's index for each of the graph's, where they differ.
        `signs`: what `self.signs` gave for these hashes, if it was kept.
        """
        shape = self.architecture
        rows = self.roles
        if relations is not None:
            rows = embedding(graph.tensor(relations), rows.view(-1, 2 * rows.shape[1])).view(
                -1, rows.shape[1]
            )
        ends, coefficients, vectors, gates = (rows + self.shared_role).split(shape.role_columns, 1)
        entities = self.modulate(graph, self.initialise(graph, ends, entity_hashes), coefficients, nodes)
        if shape.identity_dim:
            signs = self.signs(graph, entity_hashes) if signs is None else signs.clone()
            entities = torch.cat([entities, self.identify(graph, signs, gates, nodes)], 1)
        return ForwardPass(entities, self._role_vectors(vectors))

    def initialise(self, graph: Messages, ends: Tensor, entity_hashes: Hashes) -> Tensor:
        """Equation 1: the mean of the domain and range vectors of an entity's relations."""
        features = graph.mean_of_roles(ends)
        if self.adapted_entities is None:
            return features
        rows = np.searchsorted(self.adapted_entities, entity_hashes).clip(max=len(self.adapted_entities) - 1)
        adapted = graph.tensor(self.adapted_entities[rows] == entity_hashes)
        return features + embedding(graph.tensor(rows), self.get_parameter(ENTITY_OFFSETS)) * adapted[:, None]

    def modulate(
        self, graph: Messages, features: Tensor, coefficients: Tensor, nodes: Tensor | None
    ) -> Tensor:
        """Equations 2 and 3: R-GCN layers with bases, joined by jumping knowledge."""
        shape = self.architecture
        if shape.inverse_edges:
            scale = 1 / graph.degree
        else:
            scale = 1 / graph.in_degree
            coefficients = coefficients * (torch.arange(len(coefficients), device=graph.device) & 1)[:, None]
        joins = self.jumping_knowledge.split(shape.width)
        result: Tensor = _rows(features, nodes) @ joins[0]
        mixes = coefficients.unflatten(1, (-1, shape.bases)).unbind(1)
        for mix, bases, self_loop, bias, join in zip(
            mixes, self.bases, self.self_loops, self.biases, joins[1:], strict=True
        ):
            features = graph.convolve(features, mix, bases, self_loop, scale).add_(bias).relu_()
            result = torch.addmm(result, _rows(features, nodes), join)
        return result

    def signs(self, graph: Messages, entity_hashes: Hashes) -> Tensor:
        """`[num_nodes, identity_dim]`."""
        return graph.tensor(random_signs(entity_hashes, self.architecture.identity_dim))

    def identify(self, graph: Messages, signs: Tensor, gates: Tensor, nodes: Tensor | None) -> Tensor:
        """Random signs drawn from each name, smoothed over the neighbours through gates that depend on the role.

        The product of two such vectors approximates a learnt, weighted count of the paths between the entities.
        """
        width = self.architecture.identity_dim
        # Each hop is scaled for the next; in the result that is one factor a row, which normalising removes.
        scale = graph.degree.rsqrt()
        smoothed = signs.mul_(scale[:, None])
        result = _rows(smoothed, nodes) * self.hop_weights[0]
        for gate, weight in zip(gates.unflatten(1, (-1, width)).unbind(1), self.hop_weights[1:], strict=True):
            smoothed = graph.gated_sum(smoothed, gate, scale)
            result = torch.addcmul(result, _rows(smoothed, nodes), weight)
        return normalize(result, dim=1) * _IDENTITY_NORM

    def score(self, embedded: ForwardPass, questions: Tensor, candidates: Tensor) -> Tensor:
        """Equation 9, `[num_questions, num_candidates]`.

        questions: `[num_questions, 2]` anchors and roles.
        candidates: `[num_groups, num_candidates]`, each row for an equal run of the questions.
        """
        shape, split = self.architecture, self.architecture.structure_dim
        anchors = embedding(questions[:, 0], embedded.entities)
        asked = question_vectors(shape, anchors, embedding(questions[:, 1], embedded.roles), torch)
        asked, answers = (
            torch.unflatten(asked, 0, (len(candidates), -1)),
            embedding(candidates, embedded.entities),
        )
        if not uses_distance(shape):
            scores = asked @ answers.mT
        elif shape.identity_dim:
            scores = MARGIN - _distances(asked[..., :split], answers[..., :split])
            scores = scores + asked[..., split:] @ answers[..., split:].mT
        else:
            scores = MARGIN - _distances(asked, answers)
        return scores.flatten(0, 1)

    def _role_vectors(self, vectors: Tensor) -> Tensor:
        shape = self.architecture
        if shape.decoder == "rotate":
            turns = normalize(vectors[:, : shape.structure_dim].unflatten(1, (2, -1)), dim=1)
            vectors = torch.cat([turns.flatten(1), vectors[:, shape.structure_dim :]], 1)
        if shape.is_paper:
            # One vector a relation: a head question takes the inverse operation.
            signs = vectors.new_ones(shape.dim)
            signs[{"transe": 0, "distmult": shape.dim}.get(shape.decoder, shape.dim // 2) :] = -1
            vectors = torch.stack([vectors[::2], vectors[::2] * signs], 1).flatten(0, 1)
        return vectors


def _rows(features: Tensor, nodes: Tensor | None) -> Tensor:
    return features if nodes is None else features.index_select(0, nodes)


def _distances(asked: Tensor, answers: Tensor) -> Tensor:
    if asked.shape[1] > 1:
        return torch.cdist(asked, answers)
    distances: Tensor = torch.linalg.vector_norm(asked - answers, dim=2)
    return distances[:, None]


def compute_vectors(
    weights: Weights, adjacency: Adjacency, entity_hashes: Hashes, device: str = "cpu"
) -> tuple[Floats, Floats]:
    """The forward pass alone, for weights with the graph's relations: the two arrays of an `ForwardPass`."""
    with torch.inference_mode():
        entities, roles = MorsE(weights).to(device)(Messages(adjacency, device), entity_hashes)
    return entities.cpu().numpy(), roles.contiguous().cpu().numpy()
