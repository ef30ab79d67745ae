"""`kgserve check`: reading a whole store, to find what is damaged. It changes nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import orjson
import typer

from kgserve.cli.command import printable
from kgserve.errors import Damaged, InvalidInput, NotFound
from kgserve.store import Store, Tenant
from kgserve.store.records import Folder, GraphRecord
from model.predictor.snapshot import Snapshot


@dataclass(frozen=True)
class Finding:
    """`problem` is None for a part that is sound."""

    tenant: str
    part: str
    problem: str | None


def report(location: str, *, json: bool) -> None:
    if "://" not in location and not Path(location).expanduser().is_dir():
        raise InvalidInput(f"There is no store at {location!r}. Name it with --data.")
    findings = [finding for tenant in Store(location).tenants() for finding in _check(tenant)]
    problems = [finding for finding in findings if finding.problem]
    if json:
        typer.echo(orjson.dumps({"checked": len(findings), "problems": problems}))
    else:
        for each in problems:
            typer.echo(printable(f"{each.tenant}, {each.part}: {each.problem}"))
        typer.echo(f"Checked {len(findings):,} parts of {location}; {len(problems):,} damaged or missing.")
    if problems:
        raise typer.Exit(1)


def _check(tenant: Tenant) -> Iterator[Finding]:
    def finding(part: str, read: Callable[[], object]) -> Finding:
        try:
            read()
        except (Damaged, NotFound) as error:
            return Finding(tenant.name, part, str(error))
        return Finding(tenant.name, part, None)

    def open_folder(folder: Folder, read: Callable[[Path], object] = Path) -> None:
        with tenant.blobs.fetch(folder) as local, folder.opening():
            read(local)

    for ledgers in (tenant.graphs, tenant.models):
        for id in ledgers.live_ids():
            name = f"{ledgers.noun} {id}"
            yield finding(f"the record of {name}", partial(ledgers.find, id))
            if record := ledgers.find(id, salvage=True):
                yield finding(name, partial(open_folder, record.folder))
            if isinstance(record, GraphRecord):
                if record.labels:
                    yield finding(f"the labels of {name}", partial(open_folder, record.labels))
                for each in record.snapshots:
                    yield finding(
                        f"snapshot {each.id} of {name}", partial(open_folder, each.folder, Snapshot.open)
                    )
    for id in tenant.jobs.ids():
        yield finding(f"job {id}", partial(tenant.jobs.check, id))
