"""Parquet files."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kgserve.errors import InvalidInput
from kgserve.files.headers import KNOWN, plain
from kgserve.files.source import Source
from kgserve.files.table import ITEM, LIST, Table, check_width
from kgserve.limits import enforce

_BATCH_CELLS = 2**21


def read_parquet(source: Source) -> Table:
    table = Table("Parquet", iter(()), unit="Row")
    table.batches = _batches(source, table)
    return table


def _batches(source: Source, table: Table) -> Iterator[pl.DataFrame]:
    try:
        # Polars does not tell the unpacked size.
        footer = pq.read_metadata(source.path)
        size = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
        cells = footer.num_rows * footer.num_columns
        check_width(footer.num_columns)
        enforce(source.limits, "max_triples", footer.num_rows, "rows")
        enforce(source.limits, "max_upload_bytes", max(size, cells), "bytes in the file once unpacked")
        scan = pl.scan_parquet(source.path, glob=False)
        schema = scan.collect_schema()
        table.names = schema.names()
        columns = [_text(pl.nth(i), *field).alias(str(i)) for i, field in enumerate(schema.items())]
        step = _BATCH_CELLS // max(len(columns), 1)
        for start in range(0, footer.num_rows, step):
            yield scan.slice(start, step).select(columns).collect().with_row_index("line", start + 1)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).replace(str(source.path), "").partition("\n")[0]
        raise InvalidInput(f"The Parquet file cannot be read: {reason}") from None


def _text(column: pl.Expr, name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.List(pl.String):
        return LIST + ITEM + column.list.join(ITEM)
    # Some writers store text as bytes, but bytes in other columns need not be text.
    if dtype.is_nested() or dtype == pl.Duration or (dtype == pl.Binary and plain(name) not in KNOWN):
        return pl.repeat(LIST, pl.len())
    if dtype.is_float():
        # A column of whole numbers turns into floats when pandas finds a gap in it.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
