"""Completing a graph from others, as a new graph that is already embedded."""

from typing import Any

from kgserve.files import check_limits
from kgserve.options import EmbedOptions
from kgserve.progress import portion
from kgserve.transfer_options import TransferRequest
from model.embed.job import embed_graph
from model.transfer import completion
from worker.kinds.align import Inputs, Output
from worker.kinds.context import Context
from worker.kinds.embed import publish_snapshot

_TRANSFER_SHARE = 0.6


def transfer(context: Context) -> dict[str, Any]:
    request = context.options(TransferRequest)
    if "vectors" not in request.model_fields_set:  # a job of format 1, which always kept them
        request = request.model_copy(update={"vectors": True})
    output, inputs = Output(context, request), Inputs.load(context, request)
    with context.weights() as weights, context.tenant.blobs.scratch() as folder:
        done = completion.transfer(
            inputs.graphs,
            inputs.alignments,
            options=request,
            model=weights,
            features=inputs.stored.get(request.features or ""),
            labels=inputs.labels,
            device=context.device,
            progress=portion(context.progress, 0, _TRANSFER_SHARE),
        )
        check_limits(done.graph, context.settings)
        summary = embed_graph(
            done.graph,
            folder,
            options=EmbedOptions(seed=request.seed),
            labels=done.labels,
            version=1,
            model=weights,
            device=context.device,
            progress=portion(context.progress, _TRANSFER_SHARE, 1),
        )
        context.commit()
        links = context.save_links(done.links)
        if done.vectors:
            context.tenant.jobs.save_vectors(context.job.id, b"".join(done.vectors_npz()))
        record = output.create(done.graph)
        if done.labels is not None:
            context.tenant.graphs.put_labels(output.id, done.labels, if_match=None)
        snapshot = publish_snapshot(context, record, folder, summary)
    return {
        "output": output.id,
        **done.summary.model_dump(mode="json"),
        "embedding": snapshot.describe(),
        **links,
    }
