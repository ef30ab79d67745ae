"""Completing a graph from others, as a new graph that is already embedded."""

from pathlib import Path
from typing import Any

from kgserve.errors import Conflict
from kgserve.files import check_limits
from kgserve.options import EmbedOptions
from kgserve.progress import portion
from kgserve.store.records import GraphRecord
from model.embed.job import embed_graph
from model.transfer import completion
from model.transfer.alignment import GivenPairs
from model.transfer.options import TransferOptions
from worker.kinds.context import Context
from worker.kinds.embed import publish_snapshot

_TRANSFER_SHARE = 0.6


def transfer(context: Context) -> dict[str, Any]:
    job, graphs, output = context.job, context.tenant.graphs, context.job.options["output"]

    def check_free(current: GraphRecord | None) -> None:
        if current:
            raise Conflict(f"The graph {output!r} exists. Delete it, or choose another output.")

    # An earlier attempt may have come as far as to create the graph.
    record = graphs.find(output)
    if record and record.report.get("transfer") != job.id:
        check_free(record)
    with context.weights() as weights, context.tenant.blobs.scratch() as folder:
        done = _complete(context, weights)
        check_limits(done.graph, context.settings)
        summary = embed_graph(
            done.graph,
            folder,
            options=EmbedOptions(seed=job.options["seed"]),
            labels=done.labels,
            version=1,
            model=weights,
            device=context.device,
            progress=portion(context.progress, _TRANSFER_SHARE, 1),
        )
        context.commit()
        links = context.save_links(done.links)
        context.tenant.jobs.save_vectors(job.id, b"".join(done.vectors_npz()))
        record = record or graphs.put(output, done.graph, {"transfer": job.id}, check_free)
        if done.labels is not None:
            graphs.put_labels(output, done.labels, if_match=None)
        snapshot = publish_snapshot(context, record, folder, summary)
    return {
        "output": output,
        **done.summary.model_dump(mode="json"),
        "embedding": snapshot.describe(),
        **links,
    }


def _complete(context: Context, weights: Path | None) -> completion.Completion:
    options, store = context.job.options, context.tenant.graphs
    records = {record.id: record for record in context.job.graphs}
    graphs = {id: store.load(record.folder) for id, record in records.items()}
    ids = [options["target"], *options["sources"]]
    return completion.transfer(
        {id: graphs[id] for id in ids},
        [
            GivenPairs(each["graph"], graphs[each["graph"]], each["head_in"], each["tail_in"])
            for each in options["alignments"]
        ],
        options=TransferOptions.model_validate(
            {name: options[name] for name in TransferOptions.model_fields}
        ),
        model=weights,
        features=graphs.get(options["features"]),
        labels={id: table for id in ids if (table := store.load_labels(records[id].labels)) is not None},
        device=context.device,
        progress=portion(context.progress, 0, _TRANSFER_SHARE),
    )
