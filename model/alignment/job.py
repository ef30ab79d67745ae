"""The whole `align` job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph
from kgserve.links import Row
from kgserve.progress import Progress, portion, silent
from kgserve.replies.transfer import AlignSummary
from kgserve.transfer_options import AlignOptions, check_size
from model.alignment.aligner import Aligner, accepted
from model.alignment.evidence import describe_pairs
from model.alignment.given import GivenPairs
from model.alignment.identities import Identities
from model.alignment.pairs import Pairs
from model.alignment.sides import Side

REUSED_CODES = (
    "The graphs have equal ids, but they agree no better under them than by chance, so these were not used."
)
_NO_PAIRS = "No pair was found. Labels, or a few dozen known pairs, would give the search a start."


@dataclass(frozen=True)
class FoundPairs:
    """`graph` is None if there are no pairs."""

    graph: Graph | None
    links: list[Row]
    summary: AlignSummary


def align_pair(
    graphs: Mapping[str, Graph],
    alignments: Sequence[GivenPairs] = (),
    *,
    options: AlignOptions,
    labels: Mapping[str, pl.DataFrame] = {},
    progress: Progress = silent,
) -> FoundPairs:
    """`graphs` holds two, by id; so does `labels`, for those that have any."""
    check_size(1, sum(len(graph.triples) for graph in graphs.values()))
    identities = Identities.given(graphs, alignments)
    left, right = (Side.of(LabelledGraph.align(graph, labels.get(id))) for id, graph in graphs.items())
    aligner = Aligner(left, right, identities.between(0, 1), options.align_by_name, options.seed)
    last = aligner.run(portion(progress, 0, 0.95))
    found = accepted(last, options.min_probability)
    progress("explaining", 0.95)
    links = describe_pairs(aligner, found.joined(Pairs.of(aligner.settled.same, 1)), last)
    notes = [REUSED_CODES] * aligner.reuses_codes + [_NO_PAIRS] * (not links)
    summary = AlignSummary(
        pairs=len(links),
        given=len(aligner.known.same),
        equal_names=len(aligner.equal_names.left),
        found=len(found.left),
        precision=float(found.value.mean()) if len(found.left) else None,
        alignments=identities.reports,
        conflicts=identities.conflicts,
        note=" ".join(notes) or None,
    )
    graph = Graph.from_triples([link[column] for column in COLUMNS] for link in links) if links else None
    return FoundPairs(graph, links, summary)
