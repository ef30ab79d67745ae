import numpy as np
import pytest
import safetensors.numpy

from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.options import TrainOptions
from model.bundled import bundled_models
from model.morse.metatrain import meta_train
from model.morse.weights import Weights, read_card
from model.predictor.evaluation import evaluate
from model.predictor.snapshot import WEIGHTS


@pytest.fixture(scope="module")
def sources(town_facts):
    return {"elsewhere": Graph.from_triples(town_facts(seed=1, prefix="x"))}


def vector_mrr(predictor, hidden):
    return evaluate(predictor, Graph.from_triples(hidden), method="vectors").per_relation["lives_in"].mrr


@pytest.mark.parametrize("decoder", ["transe", "distmult", "complex", "rotate"])
def test_meta_knowledge_transfers_to_other_entities(sources, town_split, embed, tmp_path, decoder, device):
    card = meta_train(
        sources, tmp_path / "m", options=TrainOptions(steps=100, decoder=decoder), device=device
    )

    summary, predictor, _ = embed(Graph.from_triples(town_split[0]), model=tmp_path / "m", epochs=0)

    assert (summary.space, summary.trained, summary.relation_coverage) == (card.space, False, 1)
    assert vector_mrr(predictor, town_split[1]) > 0.4


def test_the_papers_preset_learns_and_self_adapts(sources, town_split, embed, tmp_path):
    graph = Graph.from_triples(town_split[0])
    first = meta_train(sources, tmp_path / "first", options=TrainOptions(preset="paper", steps=1))
    card = meta_train(sources, tmp_path / "m", options=TrainOptions(preset="paper", steps=20))
    before = Weights.load(tmp_path / "m").arrays

    summary, predictor, folder = embed(graph, model=tmp_path / "m", epochs=2)

    after = Weights.load(folder / WEIGHTS).arrays
    assert card.validation_mrr > first.validation_mrr + 0.05
    assert summary.dim == 32
    assert np.array_equal(before["roles"][:, :32], after["roles"][:, :32])  # INIT's table is not tuned; H is
    assert after["entity_offsets"].any()
    assert not np.array_equal(before["bases"], after["bases"])
    assert np.array_equal(embed(graph, model=folder / WEIGHTS, epochs=0)[1].vectors, predictor.vectors)


def test_a_resumed_run_ends_as_the_whole_one(sources, tmp_path):
    options, checkpoints = TrainOptions(steps=70), []
    whole = meta_train(sources, tmp_path / "a", options=options, on_checkpoint=checkpoints.append)

    assert meta_train(sources, tmp_path / "b", options=options, resume=checkpoints[0]) == whole


def test_training_stops_when_validation_stalls(random_graph, tmp_path):
    checkpoints = []
    options = TrainOptions(steps=5000, patience=1, dim=8)
    meta_train(
        {"noise": random_graph(0, triples=300)},
        tmp_path / "m",
        options=options,
        on_checkpoint=checkpoints.append,
    )

    assert 2 <= len(checkpoints) < 20


def test_a_source_with_nothing_to_hide_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="too small"):
        meta_train({"tiny": Graph.from_triples([("a", "r", "b")])}, tmp_path / "m", options=TrainOptions())


def test_bundled_models_are_small_and_have_cards():
    assert set(bundled_models()) == {"general", "wikidata", "conceptnet"}
    assert sum(path.stat().st_size for path in bundled_models().values()) < 20e6
    for card in map(read_card, bundled_models().values()):
        assert all([card.sources, card.licence, card.command])


def test_foreign_or_damaged_weights_are_refused(tmp_path):
    path = tmp_path / "m"
    path.write_bytes(b"\x80\x04 a pickle")
    with pytest.raises(InvalidInput, match="not a safetensors"):
        read_card(path)
    safetensors.numpy.save_file({"a": np.zeros(2)}, path)
    with pytest.raises(InvalidInput, match="header"):
        read_card(path)
    for damage, message in ((lambda a: a[:1], "should be"), (lambda a: a * np.nan, "finite")):
        weights = Weights.load(bundled_models()["general"])
        weights.arrays["bases"] = damage(weights.arrays["bases"])
        weights.save(path)
        with pytest.raises(InvalidInput, match=f"'bases'.*{message}"):
            read_card(path)
