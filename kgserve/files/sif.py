"""Cytoscape's simple interaction format: each line has a head, a relation and any number of tails."""

import re
from collections.abc import Iterator

import polars as pl

from kgserve.files.headers import KNOWN, find_ends, plain
from kgserve.files.source import Source
from kgserve.files.table import Table


def is_sif(start: str) -> bool:
    """Tables with a header or with weights are called .sif too, and their further columns are no tails."""
    line = re.split(r"[\r\n]", start, maxsplit=1)[0]
    cells = line.split("\t" if "\t" in line else None)
    header = find_ends(cells) and plain(cells[1]) in KNOWN
    return not header and not any(re.fullmatch(r"-?\d+\.\d+([eE].*)?", text) for text in cells[3:])


def read_sif(source: Source) -> Table:
    source.check_line_count()
    table = Table("SIF", iter(()))
    table.batches = _batches(source, table)
    return table


def _batches(source: Source, table: Table) -> Iterator[pl.DataFrame]:
    text, cells, first = pl.col("text"), pl.col("cells"), 1
    # One tab anywhere lets the names hold spaces.
    tabs = any("\t" in chunk for chunk in source.text())
    split = text.str.strip_chars_end().str.split("\t") if tabs else text.str.extract_all("[^ ]+")
    is_comment = text.str.contains(r"^#[^\t]*$" if tabs else r"^#( |\S*$)")
    for block in source.blocks():
        lines = pl.DataFrame({"text": re.split(r"\r\n?|\n", block)[:-1]}).with_row_index("line", first)
        filled = lines.filter(text.str.strip_chars() != "")
        rows = filled.filter(~is_comment).select("line", cells=split)
        edges = rows.filter(cells.list.len() > 1)
        first += len(lines)
        table.skipped.update(blank=len(lines) - len(filled), comment=len(filled) - len(rows))
        table.set_aside.update(no_edge=len(rows) - len(edges))
        parts = {"0": cells.list.get(0), "1": cells.list.get(1), "2": cells.list.slice(2)}
        yield edges.select("line", **parts).explode("2", empty_as_null=True)
