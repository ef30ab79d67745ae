"""Meta-training a model on source graphs."""

from functools import partial
from typing import Any

from model.morse.metatrain import meta_train
from model.options import TrainOptions
from worker.kinds.context import Context


def train(context: Context) -> dict[str, Any]:
    job, tenant = context.job, context.tenant
    options = dict(job.options)
    model_id = options.pop("id")
    with tenant.blobs.scratch() as folder:
        weights = folder / "weights.safetensors"
        card = meta_train(
            {source.id: tenant.graphs.load(source.folder) for source in job.graphs},
            weights,
            options=TrainOptions.model_validate(options),
            device=context.device,
            progress=context.progress,
            resume=tenant.jobs.checkpoint(job.id),
            on_checkpoint=partial(tenant.jobs.save_checkpoint, job.id),
        )
        context.commit()
        model = tenant.models.add(
            model_id, weights, card.model_dump(mode="json"), job=job.id, automatic=False
        )
    return model.describe()
