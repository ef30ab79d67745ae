from dataclasses import replace

import numpy as np
import pytest
import torch

from model.graph.indexed import IndexedGraph
from model.morse.architecture import Architecture
from model.morse.messages import Messages
from model.morse.network import MorsE, compute_vectors
from model.morse.trainer import self_adversarial_loss
from model.morse.weights import Weights
from model.predictor.vector_tables import VectorTables


def random_weights(architecture, graph):
    weights = Weights.untrained(architecture).for_relations(graph.relations.series.to_list())
    random = np.random.default_rng(1)
    noisy = {
        name: (a + random.normal(0, 0.1, a.shape)).astype(np.float32) for name, a in weights.arrays.items()
    }
    return replace(weights, arrays=noisy)


def assert_close(ours, theirs):
    torch.testing.assert_close(ours.cpu(), theirs, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    "changes", [{}, {"preset": "paper-literal"}, {"width": 20, "bases": 3}, {"width": 64}]
)
def test_values_and_gradients_equal_dgls(random_graph, device, fused, changes):
    pytest.importorskip("dgl")
    from tests.support.dgl_reference import DglMorsE

    graph = random_graph(0)
    indexed = IndexedGraph.of(graph)
    weights = random_weights(Architecture.of("paper").model_copy(update=changes), graph)
    ours, theirs = MorsE(weights).to(device), DglMorsE(weights)
    vectors = ours(Messages(indexed.adjacency, device, fused=fused), indexed.entity_hashes).entities
    expected = theirs(indexed.triples, indexed.num_entities)
    assert_close(vectors, expected)

    direction = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0))
    (vectors.cpu() * direction).sum().backward()
    (expected * direction).sum().backward()
    ends, coefficients, _, _ = ours.roles.grad.split(weights.architecture.role_columns, 1)
    assert_close(ends, theirs.ends.grad)
    assert_close(coefficients, torch.cat([layer.linear_r.coeff.grad for layer in theirs.layers], 1))
    assert_close(ours.bases.grad, torch.stack([layer.linear_r.W.grad for layer in theirs.layers]))
    assert_close(ours.self_loops.grad, torch.stack([layer.loop_weight.grad for layer in theirs.layers]))
    assert_close(ours.jumping_knowledge.grad, theirs.join.grad)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(("width", "triples"), [(7, 100), (96, 100), (32, 20_000)])
def test_gated_sum_equals_a_sum_over_edges(random_graph, device, fused, width, triples):
    graph = IndexedGraph.of(random_graph(2, entities=triples // 4, relations=2, triples=triples))
    random = torch.Generator().manual_seed(0)
    features = torch.randn(graph.num_entities, width, generator=random, requires_grad=True)
    gates = torch.randn(4, width, generator=random, requires_grad=True)
    heads, relations, tails = torch.from_numpy(graph.triples).long().T
    expected = torch.zeros_like(features).index_add(0, heads, gates[2 * relations] * features[tails])
    scale = torch.rand(graph.num_entities, generator=random)
    expected = expected.index_add(0, tails, gates[2 * relations + 1] * features[heads]) * scale[:, None]

    messages = Messages(graph.adjacency, device, fused=fused)
    sums = messages.gated_sum(features.to(device), gates.to(device), scale.to(device))

    assert_close(sums, expected)
    ours, theirs = (
        torch.autograd.grad(each.square().mean(1).sum(), [features, gates]) for each in (sums, expected)
    )
    for one, other in zip(ours, theirs, strict=True):
        assert_close(one, other)


@pytest.mark.parametrize("changes", [{}, {"width": 64, "bases": 3}, {"layers": 0, "hops": 0}])
def test_kernels_agree_with_torch_on_many_nodes(random_graph, changes):
    graph = random_graph(6, entities=1500, relations=7, triples=6000)
    indexed = IndexedGraph.of(graph)
    network = MorsE(random_weights(Architecture.of().model_copy(update=changes), graph))

    def run(fused):
        vectors = network(Messages(indexed.adjacency, fused=fused), indexed.entity_hashes).entities
        loss = vectors.sin().mean(1).sum()
        return vectors, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)

    for ours, theirs in zip(run(True), run(False), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("decoder", ["transe", "distmult", "complex", "rotate"])
@pytest.mark.parametrize(("preset", "dim"), [("default", None), ("default", 50), ("paper", None)])
def test_the_gateway_scores_as_training_does(random_graph, preset, dim, decoder):
    graph = random_graph(3)
    indexed = IndexedGraph.of(graph)
    weights = random_weights(Architecture.of(preset, decoder=decoder, dim=dim), graph)
    network = MorsE(weights)
    embedded = network(Messages(indexed.adjacency), indexed.entity_hashes)
    vectors = VectorTables(
        weights.architecture, *compute_vectors(weights, indexed.adjacency, indexed.entity_hashes)
    )
    questions, everyone = torch.tensor([[0, 0], [5, 3]]), torch.arange(indexed.num_entities)

    served = torch.tensor(
        np.stack([vectors.scores(*q, everyone.int().numpy()).sum(1) for q in questions.tolist()])
    )

    assert_close(network.score(embedded, questions, everyone[None]), served)
    assert_close(network.score(embedded, questions, everyone.expand(2, -1)), served)
    if preset == "paper":
        assert vectors.scores(2, 0, np.int32([7])).sum() == pytest.approx(
            vectors.scores(7, 1, np.int32([2])).sum(), 1e-4
        )


def test_transe_is_equation_9(random_graph):
    graph = random_graph(4)
    indexed, weights = IndexedGraph.of(graph), random_weights(Architecture.of("paper"), graph)
    entities, roles = compute_vectors(weights, indexed.adjacency, indexed.entity_hashes)

    score = VectorTables(weights.architecture, entities, roles).scores(1, 2, np.int32([3])).sum()

    assert score == pytest.approx(10 - np.linalg.norm(entities[1] + roles[2] - entities[3]), 1e-5)


def test_the_loss_is_equations_10_and_11():
    true, negatives = 1.5, np.array([0.5, -2.0])
    weights = np.exp(negatives) / np.exp(negatives).sum()
    expected = np.log1p(np.exp(-true)) + weights @ np.log1p(np.exp(negatives))

    assert self_adversarial_loss(torch.tensor([[true, *negatives]])).item() == pytest.approx(expected)


@pytest.mark.parametrize("fused", [True, False])
def test_a_few_nodes_get_the_vectors_and_gradients_that_they_have_among_all(random_graph, device, fused):
    graph = random_graph(5)
    indexed, network = IndexedGraph.of(graph), MorsE(random_weights(Architecture.of(), graph)).to(device)
    messages, nodes = (
        Messages(indexed.adjacency, device, fused=fused),
        torch.tensor([3, 9, 20], device=device),
    )
    few = network(messages, indexed.entity_hashes, nodes=nodes).entities
    among_all = network(messages, indexed.entity_hashes).entities[nodes]

    assert_close(few, among_all.cpu())
    ours, theirs = (torch.autograd.grad(each.sin().sum(), network.roles)[0] for each in (few, among_all))
    assert_close(ours, theirs.cpu())


@pytest.mark.parametrize("room", [1, 5000])
def test_a_small_device_takes_a_graph_in_batches(random_graph, device, monkeypatch, room):
    graph = random_graph(3)
    indexed, network = IndexedGraph.of(graph), MorsE(random_weights(Architecture.of(), graph))
    expected = network(Messages(indexed.adjacency), indexed.entity_hashes).entities
    monkeypatch.setattr("model.morse.messages.batch_bytes", lambda device: room)
    batched = Messages(indexed.adjacency, device, fused=False)
    assert_close(network.to(device)(batched, indexed.entity_hashes).entities, expected)
