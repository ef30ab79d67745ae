import threading
import time
from functools import partial
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch

from kgserve.errors import InvalidInput
from model.graph.hashing import random_signs
from model.graph.indexed import IndexedGraph
from model.jit.threads import map_in_threads
from model.learning.devices import resolve_device, threads_for, training_scale
from model.morse import network
from model.morse import trainer as training
from model.morse.architecture import Architecture
from model.morse.messages import Messages
from model.morse.tasks import hiding_task
from model.morse.trainer import Trainer
from model.morse.weights import Weights


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a card that cannot compute")
def test_a_card_that_is_counted_but_cannot_compute_is_passed_over(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert resolve_device("auto") == "cpu"
    assert "cuda:0, which cannot compute: " in caplog.text
    with pytest.raises(InvalidInput, match="cannot compute"):
        resolve_device("cuda")


def test_plain_threads_follow_the_size_of_the_graph(monkeypatch):
    def threads_used():
        return len(set(map_in_threads(lambda _: time.sleep(0.02) or threading.get_ident(), range(16))))

    with threads_for(100), monkeypatch.context() as large_machine:
        large_machine.setattr(numba.config, "NUMBA_NUM_THREADS", 8)
        assert threads_used() == 2


@pytest.mark.parametrize(("gigabytes", "scale"), [(2, 1), (8, 2), (80, 4)])
def test_training_is_sized_from_the_cards_memory(monkeypatch, gigabytes, scale):
    card = SimpleNamespace(total_memory=gigabytes * 10**9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    assert (training_scale("cpu"), training_scale("cuda:0")) == (1, scale)


def test_the_path_of_a_card_trains_as_the_kernels_do_and_draws_signs_once(random_graph, device, monkeypatch):
    graph = random_graph(0)
    indexed = IndexedGraph.of(graph)
    weights = Weights.untrained(Architecture.of()).for_relations(graph.relations.series.to_list())

    def scores(device):
        trainer, generator = Trainer(weights, device), np.random.default_rng(0)
        for _ in range(3):
            trainer.step(task := hiding_task(indexed, generator), 0.001)
        return trainer._scores(task, None)[0].detach().cpu()

    expected, draws = scores("cpu"), []
    monkeypatch.setattr(training, "Messages", partial(Messages, fused=False))
    monkeypatch.setattr(network, "random_signs", lambda *args: draws.append(1) or random_signs(*args))
    torch.testing.assert_close(scores(resolve_device(device)), expected, rtol=1e-2, atol=1e-2)
    assert len(draws) == 1
