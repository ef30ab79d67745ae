import pytest

from kgserve.graph import Graph
from model.bundled.corpus import BENCHMARKS, SOURCES, Corpus


@pytest.fixture
def corpus(tmp_path):
    """Every benchmark hides a fact that joins x and y, and so does the source, the other way round."""
    texts = {file: "x\thides\ty\n" for files in BENCHMARKS.values() for file in files[1:]}
    for file, text in (texts | {SOURCES["kinships"]: "y\tknows\tx\nx\tknows\tz\n"}).items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    return Corpus(tmp_path)


def test_a_source_loses_the_pairs_that_a_benchmark_hides(corpus):
    source = corpus.source("kinships")

    assert source.to_frame().rows() == [("x", "knows", "z")]
    corpus.check_unseen("kinships", source)


def test_a_pair_that_the_scrubbing_missed_is_caught(corpus):
    vars(corpus)["_hidden_pairs"] = corpus._hidden_pairs.clear()

    with pytest.raises(ValueError, match="kinships joins x and y"):
        corpus.check_unseen("kinships", corpus.source("kinships"))
    with pytest.raises(ValueError, match="joins x and y"):
        corpus.check_unseen("other", Graph.from_triples([("y", "r", "x")]))
