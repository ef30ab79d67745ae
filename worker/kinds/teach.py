"""Learning how a graph's users word their questions."""

from typing import Any

from kgserve.examples import TeachRequest
from kgserve.labels import LabelledGraph
from kgserve.store.lessons import LESSONS, put_lessons
from model.retrieval.asking import teaching
from model.retrieval.retriever import Retriever
from worker.kinds.context import Context


def teach(context: Context) -> dict[str, Any]:
    graphs, bound = context.tenant.graphs, context.job.graphs[0]
    graph = LabelledGraph.align(graphs.load(bound.folder), graphs.load_labels(bound.labels))
    lessons, report = teaching.teach(
        Retriever(graph), context.options(TeachRequest).examples, context.progress
    )
    with context.tenant.blobs.scratch() as folder:
        lessons.save(folder / LESSONS)
        context.commit()
        put_lessons(graphs, bound, folder)
    return report.model_dump()
