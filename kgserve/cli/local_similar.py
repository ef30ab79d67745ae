"""Similar entities in a local file, with no server."""

from pathlib import Path

from kgserve.cli.inputs import read_labelled_input, validated
from kgserve.cli.local import snapshot_of
from kgserve.cli.options import EmbedArguments, Reading, Resembling
from kgserve.labels import Labels
from kgserve.links import Row
from kgserve.progress import Progress
from service.answers import Answerer
from service.schemas.similar import SimilarRequest
from service.similar import check_one_question, find_similar


def similar(
    file: Path, asking: Resembling, embedding: EmbedArguments, reading: Reading, progress: Progress
) -> list[Row]:
    vector = None if asking.vector is None else asking.vector.strip("[] ").replace(",", " ").split()
    request = validated(SimilarRequest, vars(asking) | {"text": asking.about, "vector": vector})
    check_one_question(request)
    graph, labels = read_labelled_input(file, reading, progress, asking.labels)
    # A misspelt name is reported before the wait for the embedding.
    Labels.align(graph.entities, labels).select(type=request.type, names=request.candidates)
    if request.entity is not None:
        graph.entities.index(request.entity)
    with snapshot_of(file, graph, labels, embedding, progress) as folder:
        return find_similar(Answerer.open(folder, labels), request)
