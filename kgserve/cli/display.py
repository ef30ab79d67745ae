"""Progress bars on standard error, and results as tables or JSON on standard output."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import orjson
import typer
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

_METRICS = {"mrr": "MRR", "hits_at_1": "Hits@1", "hits_at_3": "Hits@3", "hits_at_10": "Hits@10"}
# A name must not be able to drive the terminal.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}


class Display:
    def __init__(self, json: bool) -> None:
        self._json = json
        console = Console(stderr=True)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self._bar.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._hide_bar()

    def progress(self, stage: str, fraction: float) -> None:
        self._bar.update(self._task, description=stage, completed=fraction)

    def fields(self, result: dict[str, Any]) -> None:
        self._show(result, ["", ""], [(name, value) for name, value in result.items() if value is not None])

    def embedded(self, result: dict[str, Any]) -> None:
        quality = result["quality"]
        rows = [(name, value) for name, value in result.items() if name != "quality"]
        rows += [
            (f"hold-out MRR, {method}", quality[method]["mrr"])
            for method in ("best", "vectors")
            if quality[method]
        ]
        self._show(result, ["", ""], rows + ([("note", quality["note"])] if quality["note"] else []))

    def predictions(self, links: list[dict[str, Any]]) -> None:
        from kgserve.graph import COLUMNS
        from kgserve.links import evidence_text, shown

        explained = any("explanation" in link for link in links)
        rows = (
            [rank, *(shown(link, column) for column in COLUMNS), link["probability"]]
            + (["\n".join(evidence_text(link))] if explained else [])
            for rank, link in enumerate(links, start=1)
        )
        self._show({"predictions": links}, ["", *COLUMNS, "probability", *["evidence"] * explained], rows)

    def evaluation(self, result: dict[str, Any]) -> None:
        measured = [("(all)", result), *result["per_relation"].items()]
        rows = (
            [name, metrics["questions"], *(metrics[key] for key in _METRICS)] for name, metrics in measured
        )
        skipped = (
            f"{result['skipped']} test triples were skipped: unknown, or stated."
            if result["skipped"]
            else None
        )
        self._show(result, ["relation", "questions", *_METRICS.values()], rows, skipped)

    def _show(
        self, result: Any, titles: list[str], rows: Iterable[Sequence[Any]], note: str | None = None
    ) -> None:
        self._hide_bar()
        if self._json:
            return typer.echo(orjson.dumps(result))
        columns = (Column(title, overflow="fold") for title in titles)
        table = Table(*columns, box=SIMPLE_HEAD, show_header=any(titles), show_edge=False, caption=note)
        for row in rows:
            table.add_row(*map(_cell, row))
        console = Console()
        # In a pipe, folding would break names apart.
        (console if console.is_terminal else Console(width=10_000)).print(table)
        return None

    def _hide_bar(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


def _cell(value: Any) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    return Text((", ".join(value) if isinstance(value, list) else str(value)).translate(_CONTROLS))
