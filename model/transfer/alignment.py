"""The target and its sources over one index of entities, and what each entity is called in the output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Floats, Ints
from kgserve.errors import InvalidInput
from kgserve.graph import COLUMNS, Graph, canonical
from kgserve.labels import LabelledGraph
from kgserve.progress import Progress, silent
from kgserve.replies.transfer import AlignmentReport, Conflicts
from kgserve.spelling import option
from kgserve.transfer_options import TransferOptions
from model.alignment.given import GivenPairs
from model.alignment.identities import Identities
from model.alignment.several import align_all
from model.graph.hashing import hash_names
from model.graph.indexed import IndexedGraph
from model.transfer.newcomers import name_entities

TARGET = 0
_LEAST_TRUST = 0.2


@dataclass(frozen=True, eq=False)
class AlignedGraphs:
    """All the graphs, the target first, over one index of entities that starts with the target's own.

    members: for each graph, the index here of each of its entities.
    name_trust: `[num_entities]` the chance that the complete target would call each as `names` does.
    reusing: the sources that reuse the target's ids.
    """

    ids: list[str]
    graphs: list[Graph]
    names: pl.Series
    members: list[Ints]
    name_trust: Floats
    reports: list[AlignmentReport]
    conflicts: Conflicts
    reusing: set[int]

    @cached_property
    def eligible(self) -> Bools:
        """`[num_entities]` those that the output may hold."""
        return self.name_trust >= _LEAST_TRUST

    @cached_property
    def indexed(self) -> list[IndexedGraph]:
        """Each graph with the shared entities and its own relations."""
        hashes, indexed = hash_names(self.names), []
        for graph, members in zip(self.graphs, self.members, strict=True):
            # What the target says of a relation holds for its namesakes too.
            symmetric = graph.symmetric + self.graphs[TARGET].symmetric
            triples = replace(graph, symmetric=symmetric).with_mirrors().triples.copy()
            triples[:, ::2] = members[triples[:, ::2]]
            indexed.append(IndexedGraph(canonical(triples), hashes, hash_names(graph.relations.series)))
        return indexed

    def to_frame(self, triples: Ints) -> pl.DataFrame:
        """The names in `triples`, whose relations are the target's."""
        names = (self.names, self.graphs[TARGET].relations.series, self.names)
        return pl.DataFrame({column: names[i].gather(triples[:, i]) for i, column in enumerate(COLUMNS)})

    def aligned(self, graph: int) -> int:
        """How many of the target's entities a graph has."""
        return int((np.unique(self.members[graph]) < len(self.members[TARGET])).sum())


def align(
    graphs: Mapping[str, Graph],
    alignments: Sequence[GivenPairs],
    options: TransferOptions,
    labels: Mapping[str, pl.DataFrame] = {},
    progress: Progress = silent,
) -> AlignedGraphs:
    """`graphs` starts with the target."""
    if not alignments and options.align_by_name is False:
        raise InvalidInput(
            f"With {option('align_by_name', False)} and no alignments, the graphs share nothing."
        )
    ids, target = list(graphs), next(iter(graphs.values()))
    identities, reusing = align_all(
        [LabelledGraph.align(graph, labels.get(id)) for id, graph in graphs.items()],
        Identities.given(graphs, alignments),
        by_name=options.align_by_name,
        search=options.align,
        seed=options.seed,
        progress=progress,
    )
    # An entity is numbered, and named, after the first of its nodes that has the best claim.
    nodes = identities.nodes.with_columns(
        entity=identities.entity, stated=pl.col("node") < identities.starts[-1]
    )
    nodes = nodes.filter(pl.col("stated").any().over("entity")).sort(
        pl.col("graph") != TARGET, ~pl.col("stated"), "node"
    )
    entities = nodes["entity"].unique(maintain_order=True).to_numpy()
    index = np.zeros(len(identities.entity), np.int32)
    index[entities] = np.arange(len(entities))
    names, name_trust = name_entities(
        nodes.with_columns(index=index[nodes["entity"].to_numpy()]), ids, target
    )
    members = [index[identities.of_graph(graph)] for graph in range(len(ids))]
    return AlignedGraphs(
        ids,
        list(graphs.values()),
        names,
        members,
        name_trust,
        identities.reports,
        identities.conflicts,
        reusing,
    )
