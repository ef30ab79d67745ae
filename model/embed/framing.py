"""Writing a snapshot's vectors: in the graph's earlier frame, in a new one, or as MorsE's alone."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from kgserve.labels import Labels
from kgserve.progress import Progress, portion, silent
from model.embed.history import LEAST_OVERLAP, History, overlap, sample
from model.graph.hashing import hash_names
from model.graph.indexed import IndexedGraph
from model.predictor.vector_tables import VectorTables
from model.text.vectors import TABLE_NAME
from model.vectors.frame import Frame
from model.vectors.served import ServedVectors
from model.vectors.topics import worded_texts


class FrameChoice(NamedTuple):
    """`texts`: a `sample` of those that the frame was fitted to. `note`: what to add to the job's reason."""

    frame: Frame | None
    texts: list[int]
    note: str = ""


def write_served(
    folder: Path,
    morse: VectorTables,
    graph: IndexedGraph,
    labels: Labels | None,
    *,
    width: int,
    kept: History | None = None,
    may_fit: bool = True,
    progress: Progress = silent,
) -> FrameChoice:
    """labels: the entities', unless text is not to be used.
    width: that of a new frame.
    kept: the history, if the model is the earlier one and was not trained anew.
    may_fit: false for the forward pass alone.
    """
    if morse.architecture.is_paper or not width or not (may_fit or (kept and kept.frame)):
        return FrameChoice(None, [])
    if kept and not kept.frame:
        return FrameChoice(None, [], " Its vectors are MorsE's alone; refit adds communities and text.")
    texts = None if labels is None else worded_texts(labels)
    present = [] if texts is None else _sample_texts(texts, graph)
    frame, fitted_to, note = (kept.frame, kept.lineage.texts, "") if kept else (None, [], "")
    if texts is None:
        is_behind, why = bool(frame and frame.topics), "text is no longer used"
    else:
        is_behind = may_fit and overlap(fitted_to, present) < LEAST_OVERLAP
        why = "over a quarter of the entities' texts are new or changed"
    if frame is None or is_behind:
        new, fitted_to = Frame.fit(morse, graph, texts, width, portion(progress, 0, 0.7)), present
        # Texts that said nothing before and say nothing now are no reason to leave the space.
        if frame is None or frame.topics or new.topics:
            frame, note = new, f" The space changed: {why}." if frame else ""
    entities = frame.entity_vectors(morse.entities, graph, texts, portion(progress, 0.7, 1))
    ServedVectors(entities, frame.relation_vectors(morse.roles)).save(folder)
    frame.save(folder)
    return FrameChoice(frame, fitted_to, note)


def _sample_texts(texts: pl.Series, graph: IndexedGraph) -> list[int]:
    """Under another table of word vectors, every text counts as changed."""
    hashes = hash_names(texts + TABLE_NAME) ^ graph.entity_hashes
    return sample(hashes[(texts != "").to_numpy()])
