import pytest

from kgserve.files import read_graph


@pytest.fixture
def save(tmp_path):
    def save(content, name="upload"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def triples(save):
    """The set of triples that some content reads as."""
    return lambda content, **options: set(read_graph(save(content), **options)[0].to_frame().rows())


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("kgserve.files.source.CHUNK_BYTES", 64)
