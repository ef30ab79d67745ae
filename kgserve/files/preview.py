"""The start of a file as a table, for a person who has to say how it is to be read."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from kgserve.errors import InvalidInput
from kgserve.files.choosing import choose_table
from kgserve.files.formats import open_tables
from kgserve.files.source import Hints
from kgserve.files.table import ITEM, LIST
from kgserve.limits import FileLimits

_ROWS, _CELL_LENGTH = 8, 200


class FilePreview(BaseModel):
    format: str
    sheets: list[str] = Field(description="The file's tables, if it has several.")
    sheet: str | None = Field(description="Which of them the rows are from.")
    names: list[str] | None = Field(description="The columns, if the format keeps them apart from the rows.")
    rows: list[list[str]] = Field(description="The first rows that have text, with any title or header.")


def preview_file(path: Path, *, limits: FileLimits, **options: Any) -> FilePreview:
    """`options` are those of `Hints`. Where it is unclear which table is meant, this shows the first."""
    hints = Hints(**options)
    with open_tables(path, replace(hints, sheet=None, skip_incomplete=True), limits) as tables:
        table = next(iter(tables.values()), None)
        with suppress(InvalidInput):
            table, _ = choose_table(tables, hints, edges=True)
        if table is None:
            raise InvalidInput("The file holds no table to show.")
        rows = [
            [text.replace(LIST, "").replace(ITEM, " ")[:_CELL_LENGTH] for text in row.cells]
            for row in table.peek()[:_ROWS]
        ]
        sheets = list(tables) if len(tables) > 1 else []
        sheet = next((name for name in sheets if tables[name] is table), None)
        return FilePreview(format=table.format, sheets=sheets, sheet=sheet, names=table.names, rows=rows)
