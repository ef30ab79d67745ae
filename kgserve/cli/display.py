"""Progress bars on standard error, and results as tables or JSON on standard output."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import orjson
import typer
from rich.box import SIMPLE_HEAD
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from kgserve.cli.command import printable
from kgserve.cli.options import Asking

Result = dict[str, Any]

_METRICS = {"mrr": "MRR", "hits_at_1": "Hits@1", "hits_at_3": "Hits@3", "hits_at_10": "Hits@10"}
_PARTS = ("head", "relation", "tail")
_ADDITIONS_SHOWN = 10


class Display:
    def __init__(self, json: bool) -> None:
        self._json = json
        console = Console(stderr=True)
        columns = (
            TextColumn("{task.description:<28}", markup=False),
            BarColumn(30),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._bar = Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
        self._task = self._bar.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._hide_bar()

    def progress(self, stage: str, fraction: float) -> None:
        # At 1 the bar's clock would stop.
        self._bar.update(self._task, description=printable(stage), completed=min(fraction, 0.99))

    def trained(self, result: Result) -> None:
        self._show(result, _fields({name.replace("_", " "): value for name, value in result.items()}))

    def embedded(self, result: Result) -> None:
        quality = result["quality"]
        fields = {
            "output": result["output"],
            "graph": "{triples:,} triples, {entities:,} entities, {relations:,} relations".format_map(result),
            "vectors": "{dim} dimensions, in the space {space}".format_map(result),
            "started from": "{started_from}. {reason}".format_map(result),
            "hold-out MRR": quality["note"]
            or "{best[mrr]:.3f}, and {vectors[mrr]:.3f} by the vectors alone".format_map(quality),
        }
        self._show(result, _fields(fields))

    def predictions(self, links: list[Result], asking: Asking) -> None:
        from kgserve.links import evidence_text

        asked = next(part for part in _PARTS if getattr(asking, part) is None)
        columns: dict[str, Sequence[Any]] = {
            "": range(1, len(links) + 1),
            asked: [link[asked] for link in links],
        }
        if any(link.get(f"{asked}_label") for link in links):
            columns["label"] = [link[f"{asked}_label"] or "" for link in links]
        columns["probability"] = [link["probability"] for link in links]
        if asking.include_known:
            columns["stated"] = ["yes" if link["known"] else "" for link in links]
        if asking.explain:
            columns["evidence"] = ["\n".join(evidence_text(link)) for link in links]
        table = _table(list(columns), zip(*columns.values(), strict=True))
        none = "No candidate is left. --include-known also ranks what the graph states."
        self._show({"predictions": links}, table if links else none)

    def neighbours(self, found: list[Result]) -> None:
        titles = ["entity", *["label"] * any(each["label"] for each in found), "similarity"]
        rows = (
            [rank, *("" if each[key] is None else each[key] for key in titles)]
            for rank, each in enumerate(found, 1)
        )
        self._show({"similar": found}, _table(["", *titles], rows) if found else "Nothing is like it.")

    def asked(self, result: Result, *, context: bool) -> None:
        if context:
            return self._show(result, Text(result["context"], no_wrap=True, overflow="ignore"))
        texts = {(fact["head"], fact["relation"], fact["tail"]): fact["text"] for fact in result["facts"]}
        rows = []
        for answer in result["answers"]:
            steps = {
                tuple(step[part] for part in _PARTS): step["known"] for way in answer["paths"] for step in way
            }
            lines = (
                texts.get(key, ", ".join(key)) + " (predicted)" * (not known) for key, known in steps.items()
            )
            rows.append([answer["label"] or answer["entity"], answer["probability"], "\n".join(lines)])
        topics = [topic["label"] or topic["entity"] for topic in result["topics"]]
        table = (Text(), _table(["answer", "probability", "because"], rows)) if rows else ()
        return self._show(result, _fields({"topics": topics or None, "note": result["note"]}), *table)

    def taught(self, result: Result) -> None:
        fields = {"output": result["output"], "used": "{used:,} of {examples:,} examples".format_map(result)}
        if result["held_back"]:
            measured = "{hits_at_1:.3f} on {held_back:,} held back, from {hits_at_1_untaught:.3f} untaught"
            fields["Hits@1"] = measured.format_map(result)
        fields |= {f"example {each['position'] + 1}": each["reason"] for each in result["unused"][:5]}
        self._show(result, _fields(fields))

    def evaluation(self, result: Result) -> None:
        measured = [("(all)", result), *result["per_relation"].items()]
        rows = ([name, each["questions"], *(each[key] for key in _METRICS)] for name, each in measured)
        skipped = f"Skipped {result['skipped']:,} test facts that are stated, or have an unknown name."
        table = _table(["relation", "questions", *_METRICS.values()], rows)
        self._show(result, table, *[skipped] * bool(result["skipped"]))

    def aligned(self, result: Result) -> None:
        fields = {
            "output": result["output"],
            "pairs": "{pairs:,}: {given:,} given, {equal_names:,} equal names, {found:,} found".format_map(
                result
            ),
            "expected precision": result["precision"],
            **_given_pairs(result),
            "note": result["note"],
        }
        titles = ["head", "tail", "probability"]
        best = [[link[title] for title in titles] for link in result["links"][:_ADDITIONS_SHOWN]]
        self._show(result, _fields(fields), Text(), _table(titles, best))

    def transferred(self, result: Result) -> None:
        fields = {
            "output": result["output"],
            "added": "{added:,} facts, with {new_entities:,} new entities".format_map(result),
        }
        for source in result["sources"]:
            used = "weight {weight:.2f}, {aligned:,} entities aligned, states {stated:,} additions, implies {implied:,}"
            fields[f"source {source['id']}"] = source["note"] or used.format_map(source)
        fields |= _given_pairs(result)
        estimate = result["estimate"]
        fields |= {
            "maturity": "{maturity:.2f} ({maturity_from})".format_map(estimate),
            "least probability": estimate["min_probability"],
            "expected precision": estimate["precision"],
            "expected F1": "{f1:.3f}, from {f1_before:.3f}".format_map(estimate),
        }
        for name, key in (("maturity", "maturity_range"), ("expected F1", "f1_range")):
            if estimate[key]:
                fields[name] += "; may be {:.2f} to {:.2f}".format(*estimate[key])
        titles = [*_PARTS, "probability", "stated_by", "implied_by"]
        best = [[link[title] for title in titles] for link in result["links"][:_ADDITIONS_SHOWN]]
        additions = (Text(), _table(titles, best)) if best else ()
        self._show(result, _fields(fields), *additions)

    def _show(self, result: Result, *parts: RenderableType) -> None:
        self._hide_bar()
        if self._json:
            typer.echo(orjson.dumps(result))
            return
        # In a pipe, folding would break names apart.
        console = Console() if Console().is_terminal else Console(width=100_000)
        with console.capture() as captured:
            for part in parts:
                console.print(part, highlight=False)
        typer.echo("\n".join(line.rstrip(" ") for line in captured.get().split("\n")), nl=False)

    def _hide_bar(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


def _given_pairs(result: Result) -> Result:
    counts = "{matched:,} matched, {rejected:,} rejected, {unmatched:,} unmatched"
    fields = {f"alignment {each['id']}": counts.format_map(each) for each in result["alignments"]}
    if conflicts := result["conflicts"]["total"]:
        fields["conflicts"] = f"{conflicts:,}, such as {' and '.join(result['conflicts']['examples'][0])}"
    return fields


def _fields(fields: Result) -> Table:
    return _table(["", ""], [field for field in fields.items() if field[1] is not None])


def _table(titles: list[str], rows: Iterable[Sequence[Any]]) -> Table:
    columns = (Column(title, overflow="fold") for title in titles)
    table = Table(*columns, box=SIMPLE_HEAD, show_header=any(titles), show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: Any) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    return Text(printable(", ".join(value) if isinstance(value, list) else str(value)))
