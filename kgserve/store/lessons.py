"""What a graph has been taught of its users' wording. It belongs to no one version."""

from pathlib import Path

from kgserve.store.graphs import Graphs, same_graph
from kgserve.store.records import Folder, GraphRecord

LESSONS = "lessons.safetensors"


def put_lessons(graphs: Graphs, taught: GraphRecord, local: Path) -> GraphRecord:
    """Replace the graph's lessons with those in the folder `local`."""

    def change(current: GraphRecord | None, folder: Folder) -> GraphRecord:
        return same_graph(taught, current).changed(lessons=folder)

    return graphs.update_with(taught.id, local, change)


def remove_lessons(graphs: Graphs, id: str, *, if_match: str | None) -> GraphRecord:
    return graphs.update(id, lambda current: graphs.matching(id, current, if_match).changed(lessons=None))
