import threading
import time

import numba
import pytest
import torch

from kgserve.errors import InvalidInput
from model.jit.threads import map_in_threads
from model.learning.devices import resolve_device, threads_for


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
