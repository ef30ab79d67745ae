import pytest

from kgserve.graph import Graph
from model.predictor.surveys import suspects
from model.predictor.surveys.suspects import Fault, anomalies
from tests.support.worlds import closed_world, planted_errors

FACTS = closed_world(100, seed=4)
ERRORS = planted_errors(FACTS, 5, {"lives_in", "works_at"})
FAULTS = {"reversed": Fault.REVERSED, "wrongly typed": Fault.WRONG_KIND, "second value": Fault.ONE_TOO_MANY}


@pytest.fixture(scope="module")
def predictor(embed):
    return embed(Graph.from_triples(FACTS + [link for kind in FAULTS for link in ERRORS[kind]]), epochs=2)[1]


@pytest.mark.parametrize("finalists", [200, 5000], ids=["after a quick look", "all in full"])
def test_errors_come_first_with_their_kind(predictor, monkeypatch, finalists):
    monkeypatch.setattr(suspects, "_LEAST_FINALISTS", finalists)
    found = anomalies(predictor, k=60)
    faults = dict(zip(predictor.graph.to_frame(found.links.triples).rows(), found.faults, strict=True))

    assert found.coverage == 1
    # Two errors at one entity can vouch for each other.
    assert sum(link not in faults for kind in FAULTS for link in ERRORS[kind]) <= 1
    for kind, fault in FAULTS.items():
        assert len(ERRORS[kind]) == 5
        assert sum(faults.get(link) == fault for link in ERRORS[kind]) >= 3
