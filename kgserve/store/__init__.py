"""The store, a folder or an S3 bucket, which holds everything that cannot be rebuilt."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from obstore.exceptions import BaseError

from kgserve.errors import InvalidInput, Unavailable
from kgserve.ids import from_segments
from kgserve.logs import log
from kgserve.settings import Limits
from kgserve.store.blobs import Blobs
from kgserve.store.bucket import BucketBlobs
from kgserve.store.disk import DiskBlobs
from kgserve.store.records import JobRecord
from kgserve.store.tenant import ORPHAN_AGE, Tenant

__all__ = ["Store", "Tenant"]


class Store:
    def __init__(self, location: str) -> None:
        try:
            self.blobs = _open_blobs(location)
        except (OSError, BaseError) as error:
            raise InvalidInput(f"Cannot use {location!r} as the store: {error}") from None

    def tenant(self, name: str) -> Tenant:
        return Tenant(self.blobs, name)

    def tenants(self) -> list[Tenant]:
        return [self.tenant(name) for name in from_segments(self.blobs.folders(""))]

    def sweep(self, limits: Limits, now: datetime) -> None:
        for tenant in self.tenants():
            # Whole tenants are passed over, as a manifest of a newer format may name any of their files.
            with _passing_over(tenant):
                tenant.sweep(limits, now)
        self.blobs.tidy(now - ORPHAN_AGE)

    def open_jobs(self) -> list[JobRecord]:
        found = []
        for tenant in self.tenants():
            for id in tenant.jobs.open_ids():
                with _passing_over(tenant, id):
                    found.append(tenant.jobs.find(id))
        return [job for job in found if job]


@contextmanager
def _passing_over(tenant: Tenant, job: str | None = None) -> Iterator[None]:
    """One manifest of a newer format must not stop the upkeep of all the rest."""
    try:
        yield
    except Unavailable as error:
        log("upkeep passed over", level=logging.WARNING, cause=str(error), tenant=tenant.name, job=job)


def _open_blobs(location: str) -> Blobs:
    if location.startswith("s3://"):
        return BucketBlobs(location)
    if "://" in location:
        raise InvalidInput(f"The store is a folder or s3://BUCKET/PREFIX, not {location!r}.")
    return DiskBlobs(Path(location).expanduser())
