"""Finding which entities of two graphs are one, as a new graph of pairs."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from kgserve.errors import Conflict
from kgserve.graph import Graph
from kgserve.store.records import GraphRecord
from kgserve.transfer_options import AlignRequest, GraphsRequest
from model.alignment.given import GivenPairs
from model.alignment.job import align_pair
from worker.kinds.context import Context


@dataclass(frozen=True)
class Inputs:
    """What a job on several graphs reads. `graphs` are those to align, in order; `stored` has its tables too."""

    graphs: dict[str, Graph]
    alignments: list[GivenPairs]
    labels: dict[str, pl.DataFrame]
    stored: dict[str, Graph]

    @classmethod
    def load(cls, context: Context, request: GraphsRequest) -> Self:
        store, records = context.tenant.graphs, context.job.graphs
        stored = {record.id: store.load(record.folder) for record in records}
        labels = {each.id: table for each in records if (table := store.load_labels(each.labels)) is not None}
        alignments = [
            GivenPairs(each.graph, stored[each.graph], each.head_in, each.tail_in, labels.get(each.graph))
            for each in request.alignments
        ]
        return cls({id: stored[id] for id in request.graph_ids}, alignments, labels, stored)


class Output:
    """The graph that a job creates. An earlier attempt may have come as far as to create it."""

    def __init__(self, context: Context, request: GraphsRequest) -> None:
        assert request.output, "The route chooses an id."
        self.id, self._context = request.output, context
        self._record = context.tenant.graphs.find(self.id)
        if self._record and self._record.report.get(context.job.kind) != context.job.id:
            self._check_free(self._record)

    def create(self, graph: Graph, **report: Any) -> GraphRecord:
        job, store = self._context.job, self._context.tenant.graphs
        return self._record or store.put(self.id, graph, {job.kind: job.id, **report}, self._check_free)

    def _check_free(self, current: GraphRecord | None) -> None:
        if current:
            raise Conflict(f"The graph {self.id!r} exists. Delete it, or choose another output.")


def align(context: Context) -> dict[str, Any]:
    request = context.options(AlignRequest)
    output, inputs = Output(context, request), Inputs.load(context, request)
    found = align_pair(
        inputs.graphs, inputs.alignments, options=request, labels=inputs.labels, progress=context.progress
    )
    context.commit()
    links = context.save_links(found.links)
    if found.graph:
        output.create(found.graph, head_in=request.graphs[0], tail_in=request.graphs[1])
    return {"output": output.id if found.graph else None, **found.summary.model_dump(mode="json"), **links}
