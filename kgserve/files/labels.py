"""Tables of name, label and type."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.formats import open_table
from kgserve.files.layout import Layout, find_layout
from kgserve.files.source import open_source
from kgserve.files.table import Row, cell, check_names
from kgserve.limits import DEFAULT_LIMITS, FileLimits


def read_labels(
    path: Path,
    *,
    filename: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limits: FileLimits = DEFAULT_LIMITS,
) -> pl.DataFrame:
    """Columns `name`, `label` and `type`, one row for each name and type.

    A name keeps its first label. Label and type are null where the file gives none.
    """
    with (
        open_source(path, filename, encoding, limits) as source,
        open_table(source, separator=separator, sheet=sheet) as table,
    ):
        layout = find_layout(table, header, _is_header)
        if layout.names is None and layout.width == 2 < table.sure_width:
            layout = replace(layout, width=3)  # Most names may lack a type.
        columns = _find_columns(layout)
        frames = []
        for batch in layout.batches(limits):
            frame = batch.select("line", **{role: cell(batch, i) for role, i in columns.items()})
            check_names(frame, table.unit, limits)
            if frame["name"].has_nulls():
                line = frame.filter(pl.col("name").is_null())["line"][0]
                raise InvalidInput(f"{table.unit} {line} has no name. {layout.preview()}")
            frames.append(frame.drop("line"))
    return (
        pl.concat(frames)
        .with_columns(pl.col("label").drop_nulls().first().over("name"))
        .filter(pl.col("type").is_not_null() | pl.col("type").is_null().all().over("name"))
        .filter(pl.col("label").is_not_null() | pl.col("type").is_not_null())
        .unique(maintain_order=True)
    )


def _is_header(row: Row, below: list[Row]) -> bool:
    words = [headers.plain(text) for text in row.cells if text]
    known = [word for word in words if word in headers.KNOWN and len(word) > 1]
    if len(set(known)) >= 2:
        return True
    return len(words) > 1 and words[0].isalpha() and words[1].removeprefix(words[0]) in ("label", "name")


def _find_columns(layout: Layout) -> dict[str, int | None]:
    if layout.names is None:
        if layout.width in (2, 3):
            return {"name": 0, "label": 1, "type": 2}
    elif not headers.find_ends(layout.names):
        # A graph database's ":LABEL" is a type.
        names = ["type" if name.upper() == ":LABEL" else name for name in layout.names]
        # As in "gene" and "gene_name".
        names[1:] = [headers.plain(name).removeprefix(headers.plain(names[0])) or name for name in names[1:]]
        ids, labels, types = (
            headers.find_all(names, words) for words in (headers.NAME, headers.LABEL, headers.TYPE)
        )
        # An unknown first column is the name if a column called "name" can be the label.
        first_is_name = names[0] and 0 not in labels + types and ids in ([], labels[:1])
        name = 0 if first_is_name else next(iter(ids), None)
        label = next((i for i in labels if i != name), None)
        if name is not None and (label is not None or types):
            return {"name": name, "label": label, "type": next(iter(types), None)}
    raise InvalidInput(
        f"It is not evident which columns are name, label and type. {layout.preview()} "
        "Give the table a header with those three words; label or type may be left out."
    )
