"""Each layer against its equation, written with dense matrices."""

import numpy as np
import pytest
import torch

from kgserve.graph import canonical
from model.msgt.network import MSGT, JoinedGraphs
from model.msgt.training import Episode, train

DIM = 8
ENTITIES = [np.array([0, 1, 2, 3, 4]), np.array([1, 2, 3, 9]), np.array([2, 3, 7, 8, 9, 10])]


def setting(num_relations):
    random = np.random.default_rng(0)
    triples = [canonical(random.integers([len(e), num_relations, len(e)], size=(9, 3))) for e in ENTITIES]
    torch.manual_seed(0)
    network = MSGT(DIM, num_relations, DIM).requires_grad_(False)
    network.attention.normal_()
    return network, JoinedGraphs(triples, ENTITIES, num_relations), torch.randn(15, DIM)


def test_gcn_is_equation_1():
    network, graphs, nodes = setting(1)
    adjacency = torch.eye(15)
    for head, _, tail in np.concatenate(graphs.triples):
        adjacency[head, tail] = adjacency[tail, head] = 1
    scale = adjacency.sum(1).rsqrt().diag()
    torch.testing.assert_close(
        network.gcn(graphs, nodes, 0), scale @ adjacency @ scale @ nodes @ network.own[0]
    )


def test_rgcn_is_equation_2():
    network, graphs, nodes = setting(3)
    weights = torch.einsum("rb,bij->rij", network.coefficients[0], network.bases[0])
    sums, degree = torch.zeros_like(nodes), torch.zeros(15, 1)
    for head, relation, tail in np.concatenate(graphs.triples):
        for node, role, other in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head)):
            sums[node] += nodes[other] @ weights[role]
            degree[node] += 1
    torch.testing.assert_close(
        network.rgcn(graphs, nodes, 0), nodes @ network.own[0] + sums / degree.clamp(min=1)
    )


def test_transfer_is_equations_3_and_4():
    network, graphs, nodes = setting(3)
    entity, expected = np.concatenate(ENTITIES), network.cross_own(nodes)
    keys = torch.cat([nodes, network.aggregate(graphs, nodes)[graphs.graph_of]], 1)
    for node in range(15):
        others = [other for other in range(15) if other != node and entity[other] == entity[node]]
        attention = (keys[others] @ network.attention @ nodes[node]).softmax(0)
        expected[node] += network.cross_other(attention @ nodes[others])
    torch.testing.assert_close(network.transfer(graphs, nodes), expected)


@pytest.mark.parametrize("num_relations", [1, 3])
def test_the_decoder_is_an_inner_product_or_distmult(num_relations):
    network, _, nodes = setting(num_relations)
    diagonal = network.diagonals.normal_()[-1] if num_relations > 1 else torch.ones(DIM)
    score = network.decode(nodes, torch.tensor([[1, num_relations - 1, 4]]))
    torch.testing.assert_close(score[0], nodes[1] @ diagonal.diag() @ nodes[4])


@pytest.mark.parametrize("num_relations", [1, 3])
def test_training_ranks_facts_above_other_pairs(num_relations, device):
    ring = np.array([(node, node % num_relations, (node + 1) % 20) for node in range(20)])
    others = (ring + np.array([0, 0, 7])) % 20
    graphs = JoinedGraphs([ring, ring], [np.arange(20)] * 2, num_relations, device)
    features = torch.eye(20, device=device).repeat(2, 1)
    network = train([Episode(graphs, features, graphs.triples, others)], num_relations)
    true, false = (
        network.decode(network(graphs, features), torch.tensor(each, device=device))
        for each in (ring, others)
    )
    assert true.min() > false.max()
