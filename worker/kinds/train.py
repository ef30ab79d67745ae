"""Meta-training a model on source graphs."""

from functools import partial
from typing import Any

from kgserve.options import TrainRequest
from model.morse.metatrain import meta_train
from worker.kinds.context import Context


def train(context: Context) -> dict[str, Any]:
    job, tenant = context.job, context.tenant
    # The sources are the graphs that the job is bound to.
    options = TrainRequest.model_validate({**job.options, "sources": [source.id for source in job.graphs]})
    with tenant.blobs.scratch() as folder:
        weights = folder / "weights.safetensors"
        card = meta_train(
            {source.id: tenant.graphs.load(source.folder) for source in job.graphs},
            weights,
            options=options,
            device=context.device,
            progress=context.progress,
            resume=tenant.jobs.checkpoint(job.id),
            on_checkpoint=partial(tenant.jobs.save_checkpoint, job.id),
        )
        context.commit()
        model = tenant.models.add(
            options.id, weights, card.model_dump(mode="json"), job=job.id, automatic=False
        )
    return model.describe()
