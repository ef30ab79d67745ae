"""A tenant's models: a weights file and its card each."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kgserve.errors import Conflict
from kgserve.store.ledger import Ledgers
from kgserve.store.records import Folder, ModelRecord

_WEIGHTS = "weights.safetensors"


class Models(Ledgers[ModelRecord]):
    noun = "model"
    record_type = ModelRecord

    @contextmanager
    def weights(self, model: ModelRecord) -> Iterator[Path]:
        with self._blobs.fetch(model.folder) as local:
            yield local / _WEIGHTS

    def put(
        self, id: str, weights: Path, card: dict[str, Any], check: Callable[[ModelRecord | None], None]
    ) -> ModelRecord:
        """Create or replace a model, unless `check` of its present state raises."""

        def change(current: ModelRecord | None, folder: Folder) -> ModelRecord:
            check(current)
            new = ModelRecord(id=id, folder=folder, card=card)
            return new if current is None else new.changed(uid=current.uid, version=current.version + 1)

        return self._store(id, weights, change, salvage=True)

    def add(self, id: str, weights: Path, card: dict[str, Any], *, job: str, automatic: bool) -> ModelRecord:
        """Publish what a job has trained, once however often the job runs."""

        def change(current: ModelRecord | None, folder: Folder) -> ModelRecord:
            if current is not None and current.job != job:
                raise taken(id)
            return current or ModelRecord(id=id, folder=folder, card=card, job=job, automatic=automatic)

        return self._store(id, weights, change, salvage=False)

    def _store(
        self,
        id: str,
        weights: Path,
        change: Callable[[ModelRecord | None, Folder], ModelRecord],
        *,
        salvage: bool,
    ) -> ModelRecord:
        with self._blobs.scratch() as local:
            shutil.copyfile(weights, local / _WEIGHTS)
            return self.update_with(id, local, change, salvage=salvage)


def taken(id: str) -> Conflict:
    return Conflict(f"The model {id!r} exists. Choose another id, or delete it first.")
