"""Aligning a first graph with several others, and these with each other."""

from collections.abc import Sequence
from itertools import combinations

from kgserve.labels import LabelledGraph
from kgserve.progress import Progress, portion, silent
from model.alignment.aligner import Aligner, accepted
from model.alignment.identities import Identities
from model.alignment.sides import Side


def align_all(
    graphs: Sequence[LabelledGraph],
    identities: Identities,
    *,
    by_name: bool | None,
    search: bool,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Identities, set[int]]:
    """With the equal names and, if `search`, the pairs found. Also the graphs that reuse the first one's codes."""
    sides, reusing = [Side.of(graph) for graph in graphs], set()

    def aligner(left: int, right: int) -> Aligner:
        return Aligner(sides[left], sides[right], identities.between(left, right), by_name, seed)

    for left, right in combinations(range(len(sides)), 2):
        progress("comparing names", 0)
        both = aligner(left, right)
        identities = identities.merged(left, right, both.equal_names)
        if left == 0 and both.reuses_codes:
            reusing.add(right)
    # The others are mature, so they align best with each other, and then each helps the first with the next.
    largest, *rest = sorted(range(1, len(sides)), key=lambda graph: -len(sides[graph].graph.triples))
    turns = (
        [*((graph, largest) for graph in rest), *((0, graph) for graph in (largest, *rest))] if search else []
    )
    for turn, (left, right) in enumerate(turns):
        last = aligner(left, right).run(portion(progress, turn / len(turns), (turn + 1) / len(turns)))
        identities = identities.merged(left, right, accepted(last))
    return identities, reusing
