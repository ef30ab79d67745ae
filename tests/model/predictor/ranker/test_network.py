import numpy as np
import pytest
import torch

from kgserve.errors import Conflict
from kgserve.graph import Graph
from model.bundled import bundled_ranker
from model.graph.indexed import IndexedGraph
from model.predictor.counts.index import build_index
from model.predictor.evaluation import shortlist_ranks
from model.predictor.questions import hidden_questions, with_blanks
from model.predictor.ranker.examples import make_examples
from model.predictor.ranker.network import rank
from model.predictor.ranker.training import RankerNetwork, train_ranker
from model.predictor.scorers import EvidenceScorer
from model.predictor.signals.catalogue import FEATURE_NAMES
from model.predictor.sources import Sources


@pytest.mark.parametrize("rows", [1, 5, 50])
def test_the_gateway_ranks_as_training_does(rows):
    features = torch.rand(1, rows, len(FEATURE_NAMES), generator=torch.Generator().manual_seed(rows)) * 4
    network = RankerNetwork(bundled_ranker(), torch.rand(9, len(FEATURE_NAMES)), num_roles=3)
    network.role_bias.data[2] = 0.3

    expected = network(features, torch.tensor([2]), torch.ones(1, rows, dtype=torch.bool))[0].detach()

    np.testing.assert_allclose(
        rank(network.export(), features[0].numpy(), 2, rows), expected, rtol=1e-4, atol=1e-3
    )


def test_training_from_nothing_learns_to_rank_another_graph(town_facts, device):
    def episode(seed):
        kept, hidden = IndexedGraph.of(Graph.from_triples(town_facts(seed))).hold_out(0.2)
        return build_index(kept), hidden

    index, hidden = episode(1)
    examples = make_examples(Sources(index), with_blanks(index, hidden, hidden_questions(hidden), 50))
    index, hidden = episode(2)

    def mrr(learning_rate):
        ranker = train_ranker(examples, epochs=10, learning_rate=learning_rate, device=device)
        scorer = EvidenceScorer(Sources(index), ranker)
        ranks = [
            shortlist_ranks(scorer, q, scorer.answer(q.anchor, q.role)) for q in hidden_questions(hidden)
        ]
        return np.mean(1 / np.concatenate(ranks))

    assert mrr(0.003) > max(0.6, mrr(0) + 0.15)


def test_a_ranker_takes_its_columns_by_name():
    ranker, random = bundled_ranker(), np.random.default_rng(0)
    order = random.permutation(len(FEATURE_NAMES))[1:]
    stored = ranker._replace(first=ranker.first[order])
    features = random.random((20, len(FEATURE_NAMES)), np.float32)
    known = features * np.isin(np.arange(len(FEATURE_NAMES)), order)

    opened = stored.from_features([FEATURE_NAMES[column] for column in order])

    np.testing.assert_allclose(rank(opened, features, 0, 20), rank(ranker, known, 0, 20), atol=1e-4)
    with pytest.raises(Conflict, match="moon"):
        stored.from_features(["moon", *FEATURE_NAMES[2:]])
    with pytest.raises(ValueError, match="other features"):
        rank(stored, features, 0, 20)
