"""The compute process's part in `POST /embed`."""

from functools import lru_cache

from kgserve.packing import pack, unpack
from kgserve.progress import Progress
from kgserve.store import Store
from kgserve.store.records import ModelRecord
from model.bundled import bundled_models
from model.morse.batches import embed_batch
from model.morse.weights import Weights


def answer_batch(request: bytes, store: Store, device: str, progress: Progress) -> bytes:
    fields, arrays = unpack(request)
    weights, relations = (
        _weights(store, fields["tenant"], fields["model"], fields["record"]),
        fields["relations"],
    )
    vectors = embed_batch(weights.for_relations(relations), **arrays, device=device, progress=progress)
    return pack(
        {"space": weights.card.space}, {"vectors": vectors, "known": weights.positions(relations) >= 0}
    )


@lru_cache(maxsize=4)
def _weights(store: Store, tenant: str, model: str, record: str | None) -> Weights:
    """A stored model's `record` names files that never change, so replacing the model changes the key."""
    if record is None:
        return Weights.load(bundled_models()[model])
    with store.tenant(tenant).models.weights(ModelRecord.model_validate_json(record)) as path:
        return Weights.load(path)
