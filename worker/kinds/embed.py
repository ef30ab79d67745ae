"""Embedding a version of a graph as a new snapshot."""

from pathlib import Path
from typing import Any

from kgserve.options import EmbedRequest
from kgserve.store.graphs import same_graph
from kgserve.store.records import GraphRecord, SnapshotRecord
from model.embed.job import embed_graph
from model.morse.weights import read_card
from model.predictor.snapshot import WEIGHTS
from model.results import EmbedSummary
from worker.kinds.context import Context
from worker.repair import latest_intact


def embed(context: Context) -> dict[str, Any]:
    bound = context.job.graphs[0]
    # The snapshots as they are now, so that an embed continues from the one that was queued before it.
    snapshots = same_graph(bound, context.tenant.graphs.find(bound.id)).snapshots
    published = next((snapshot for snapshot in snapshots if snapshot.job == context.job.id), None)
    return (published or _make_snapshot(context, snapshots)).describe()


def _make_snapshot(context: Context, snapshots: tuple[SnapshotRecord, ...]) -> SnapshotRecord:
    tenant, bound = context.tenant, context.job.graphs[0]
    options = context.options(EmbedRequest)
    with (
        tenant.blobs.scratch() as folder,
        latest_intact(tenant, bound, snapshots) as (previous, previous_folder),
        context.weights() as weights,
    ):
        summary = embed_graph(
            tenant.graphs.load(bound.folder),
            folder,
            options=options,
            labels=tenant.graphs.load_labels(bound.labels),
            validation=tenant.graphs.load(context.job.graphs[1].folder) if options.validation else None,
            version=bound.version,
            model=weights,
            previous=previous_folder,
            device=context.device,
            progress=context.progress,
        )
        context.commit()
        return publish_snapshot(context, bound, folder, summary, previous)


def publish_snapshot(
    context: Context,
    graph: GraphRecord,
    folder: Path,
    summary: EmbedSummary,
    previous: SnapshotRecord | None = None,
) -> SnapshotRecord:
    """Store what `embed_graph` wrote into a scratch folder, and its weights as a model if they are new."""
    job, tenant = context.job, context.tenant
    aliases = {"given": job.options.get("model"), "previous": previous.model if previous else None}
    model = started_from = aliases.get(summary.started_from) or summary.started_from
    if summary.trained:
        model = f"{graph.id[:40]}-{job.id}"
        card = read_card(folder / WEIGHTS).model_dump(mode="json")
        tenant.models.add(model, folder / WEIGHTS, card, job=job.id, automatic=True)
    described = summary.model_dump(mode="json") | {"started_from": started_from}
    keep = context.settings.keep_snapshots
    return tenant.graphs.add_snapshot(graph, folder, job=job.id, model=model, summary=described, keep=keep)
