"""Whether an embedding keeps the graph's frame, fits a new one, or serves MorsE's vectors alone."""

from typing import NamedTuple

import polars as pl

from kgserve.options import EmbedOptions
from kgserve.progress import Progress
from model.embed.history import LEAST_OVERLAP, History, overlap, sample
from model.graph.hashing import hash_names
from model.graph.indexed import IndexedGraph
from model.predictor.snapshot import Snapshot
from model.text.vectors import TABLE_NAME
from model.vectors.frame import Frame


class FrameChoice(NamedTuple):
    """`texts`: a `sample` of those that the frame was fitted to. `note`: what to add to the job's reason."""

    frame: Frame | None
    texts: list[int]
    note: str = ""


def choose_frame(
    snapshot: Snapshot,
    graph: IndexedGraph,
    texts: pl.Series | None,
    options: EmbedOptions,
    *,
    width: int,
    kept: History | None,
    progress: Progress,
) -> FrameChoice:
    """`width`: that of a new frame. `kept`: the history, if the model is the earlier one and was not trained anew."""
    present = [] if texts is None else _sample_texts(texts, graph)
    if snapshot.architecture.is_paper:
        return FrameChoice(None, [])
    if kept is None:
        if options.epochs == 0 or not width:
            return FrameChoice(None, [])
        return FrameChoice(Frame.fit(snapshot, graph, texts, width, progress), present)
    if kept.frame is None:
        return FrameChoice(None, [], " Its vectors are MorsE's alone; refit adds communities and text.")
    earlier = FrameChoice(kept.frame, kept.lineage.texts)
    if texts is None:
        stays, why = kept.frame.topics is None, "text is no longer used"
    else:
        stays = options.epochs == 0 or overlap(earlier.texts, present) >= LEAST_OVERLAP
        why = "over a third of the entities' texts are new or changed"
    if stays:
        return earlier
    frame = Frame.fit(snapshot, graph, texts, kept.frame.width, progress)
    if frame.topics is None and kept.frame.topics is None:
        return earlier._replace(texts=present)
    return FrameChoice(frame, present, f" The space changed: {why}.")


def _sample_texts(texts: pl.Series, graph: IndexedGraph) -> list[int]:
    """Under another table of word vectors, every text counts as changed."""
    hashes = hash_names(texts + TABLE_NAME) ^ graph.entity_hashes
    return sample(hashes[(texts != "").to_numpy()])
