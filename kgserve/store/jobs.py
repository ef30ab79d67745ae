"""A tenant's job records.

`open/<id>` is a job that has not ended; `ended/<id>` is the same with its outcome, and being create-only it
ends a job once. `work/<id>/` holds attempts, the checkpoint and the verdict; `links/<id>` and
`vectors/<id>` hold what a job found.
"""

import hashlib
from contextlib import suppress
from datetime import datetime

from kgserve.errors import Conflict, Damaged, InvalidInput, NotFound, Problem
from kgserve.ids import from_segments, new_id, to_segment
from kgserve.store.blobs import Blobs
from kgserve.store.integrity import seal, unseal
from kgserve.store.records import JobRecord, KeyedRequest, Outcome, decode, encode

_PUBLISH = b"publish"


class Stopped(Conflict):
    """The job was cancelled or ended elsewhere, so this attempt must leave no trace."""


class Jobs:
    def __init__(self, blobs: Blobs, tenant: str) -> None:
        self._blobs = blobs
        self._tenant = tenant
        self._prefix = f"{to_segment(tenant)}/jobs"

    def add(self, job: JobRecord) -> None:
        self._blobs.create(self._key("open", job.id), encode(job))

    def find(self, id: str) -> JobRecord | None:
        """A job whose record is damaged counts as failed."""
        try:
            return self._read(id)
        except Damaged as error:
            lost = Outcome(status="failed", error=Problem.of(error))
            return JobRecord(
                id=id, tenant=self._tenant, kind="unknown", lane="short", options={}, graphs=(), outcome=lost
            )

    def check(self, id: str) -> None:
        """Raise if the job's record or results are damaged."""
        for read in (self._read, self.links, self.vectors):
            read(id)

    def get(self, id: str) -> JobRecord:
        job = self.find(id)
        if job is None:
            raise NotFound(f"Unknown job {id!r}.")
        return job

    def open_ids(self) -> list[str]:
        return from_segments(list(self._blobs.files(f"{self._prefix}/open")))

    def ids(self) -> list[str]:
        """Every job, oldest first."""
        return sorted({*self.open_ids(), *from_segments(list(self._blobs.files(f"{self._prefix}/ended")))})

    def unfinished(self) -> list[JobRecord]:
        return [job for job in map(self.find, self.open_ids()) if job and job.outcome is None]

    def attempts(self, id: str) -> list[datetime]:
        """When each attempt that counts against the job began."""
        return list(self._blobs.files(f"{self._key('work', id)}/attempts").values())

    def begin_attempt(self, id: str) -> str:
        attempt = new_id()
        self._blobs.create(f"{self._key('work', id)}/attempts/{attempt}", encode(None))
        return attempt

    def forgive_attempt(self, id: str, attempt: str) -> None:
        self._blobs.remove(f"{self._key('work', id)}/attempts/{attempt}")

    def checkpoint(self, id: str) -> bytes | None:
        """None also for a damaged one, since the job can do without it."""
        with suppress(Damaged):
            return self._read_sealed(f"{self._key('work', id)}/checkpoint")
        return None

    def save_checkpoint(self, id: str, state: bytes) -> None:
        self._blobs.write(f"{self._key('work', id)}/checkpoint", seal(state))

    def links(self, id: str) -> bytes | None:
        return self._read_sealed(self._key("links", id))

    def save_links(self, id: str, lines: bytes) -> None:
        self._blobs.write(self._key("links", id), seal(lines))

    def vectors(self, id: str) -> bytes | None:
        return self._read_sealed(self._key("vectors", id))

    def save_vectors(self, id: str, npz: bytes) -> None:
        self._blobs.write(self._key("vectors", id), seal(npz))

    def commit(self, id: str) -> None:
        """Win the right to publish a job's results, after which it cannot be stopped, or raise `Stopped`."""
        if self._decide(id, _PUBLISH) != _PUBLISH or self.get(id).outcome:
            raise Stopped(f"The job {id!r} has ended.")

    def stop(self, job: JobRecord, outcome: Outcome) -> JobRecord:
        """End a job before its time, unless it is already publishing."""
        return job if self._decide(job.id, encode(outcome)) == _PUBLISH else self.end(job, outcome)

    def end(self, job: JobRecord, outcome: Outcome) -> JobRecord:
        """Record the outcome if it is the first, and return the job as it has ended."""
        # Whoever stopped the job knows why, but may not have got this far.
        if (verdict := self._blobs.read(self._verdict_key(job.id))) and verdict != _PUBLISH:
            with suppress(Damaged):
                outcome = decode(self._verdict_key(job.id), verdict, Outcome) or outcome
        ended = job.changed(outcome=outcome)
        if not self._blobs.create(self._key("ended", job.id), encode(ended)):
            ended = self.get(job.id)
        self.clear_work(job.id)
        return ended

    def clear_work(self, id: str) -> None:
        self._blobs.remove(self._key("open", id))
        self._blobs.remove_tree(self._key("work", id))

    def id_for_key(self, idempotency_key: str, fingerprint: str) -> str:
        """The id for what a request creates: the same each time that it is sent with this key."""
        key = self._key("keys", hashlib.sha256(idempotency_key.encode()).hexdigest())
        self._blobs.create(key, encode(KeyedRequest(fingerprint=fingerprint, id=new_id())))
        manifest = self._blobs.read(key)
        if manifest is None or (first := decode(key, manifest, KeyedRequest)) is None:
            return self.id_for_key(idempotency_key, fingerprint)
        if first.fingerprint != fingerprint:
            raise InvalidInput(f"The Idempotency-Key {idempotency_key!r} was used for a different request.")
        return first.id

    def sweep(self, *, before: datetime) -> None:
        # In this order, since a job is open before it has any work.
        worked_on = from_segments(self._blobs.folders(f"{self._prefix}/work"))
        for id in set(worked_on) - set(self.open_ids()):
            self._blobs.remove_tree(self._key("work", id))
        for part in ("ended", "links", "vectors", "keys"):
            for name, written in self._blobs.files(f"{self._prefix}/{part}").items():
                if written < before:
                    self._blobs.remove(f"{self._prefix}/{part}/{name}")

    def _read(self, id: str) -> JobRecord | None:
        # In this order, since a job may end between the two reads.
        manifests = [(key, self._blobs.read(key)) for key in (self._key("open", id), self._key("ended", id))]
        for key, manifest in reversed(manifests):
            if manifest is not None:
                return decode(key, manifest, JobRecord)
        return None

    def _read_sealed(self, key: str) -> bytes | None:
        stored = self._blobs.read(key)
        return stored and unseal(key, stored)

    def _decide(self, id: str, verdict: bytes) -> bytes | None:
        """The first verdict on a job: to publish, or the outcome to stop with."""
        key = self._verdict_key(id)
        return verdict if self._blobs.create(key, verdict) else self._blobs.read(key)

    def _verdict_key(self, id: str) -> str:
        return f"{self._key('work', id)}/verdict"

    def _key(self, part: str, id: str) -> str:
        return f"{self._prefix}/{part}/{to_segment(id)}"
