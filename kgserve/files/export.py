"""Graphs, vectors and tables as files."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, cast

import numpy as np
import polars as pl

from kgserve.arrays import Floats
from kgserve.errors import InvalidInput, TooLarge
from kgserve.graph import Graph

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "npz": "application/zip",
    "nt": "application/n-triples",
    "parquet": "application/vnd.apache.parquet",
    "sssom.tsv": "text/tab-separated-values; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_BATCH_VALUES = 2**19
_SHEET_ROWS = 2**20 - 1
# Text that a spreadsheet would compute. A plain signed number is harmless.
_FORMULA = r"^\s*(?:[=@]|[-+][\d.]*[^\d.])"


def write_graph(graph: Graph, format: str, labels: pl.DataFrame | None = None) -> Iterator[bytes]:
    """The triples as tsv, csv, nt or parquet, in pieces. Only nt holds the label table too."""
    pieces = _slices(len(graph.triples), 3)
    if format == "nt":
        from kgserve.files.rdf import write_ntriples

        return write_ntriples(graph, pieces, labels)
    frames = (graph.to_frame(graph.triples[rows]) for rows in pieces)
    return _table(frames, format, graph.entities.series, graph.relations.series)


def write_labels(labels: pl.DataFrame, format: str) -> Iterator[bytes]:
    """A label table as tsv, csv or parquet, in pieces."""
    return _table((labels[rows] for rows in _slices(*labels.shape)), format, *labels)


def _table(frames: Iterator[pl.DataFrame], format: str, *texts: pl.Series) -> Iterator[bytes]:
    if format == "tsv":
        return _tsv(frames, *texts)
    if format == "csv":
        # People open these in spreadsheets too. A space disarms a formula, and reading drops it again.
        return _delimited((_disarm(frame, " ") for frame in frames), separator=",")
    if format == "parquet":
        return _parquet(frames, {})
    raise _unknown(format, "tsv, csv, nt or parquet")


def write_sheet(table: pl.DataFrame, format: str) -> bytes:
    """A table as csv or xlsx for a spreadsheet, in which no text is a formula."""
    if format == "csv":
        # Without the mark, Excel does not take the file for UTF-8.
        return _disarm(table, "'").write_csv().encode("utf-8-sig")
    if format != "xlsx":
        raise _unknown(format, "csv or xlsx")
    if len(table) > _SHEET_ROWS:
        raise TooLarge(f"A worksheet holds {_SHEET_ROWS:,} rows, and these are {len(table):,}. Ask for csv.")
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, the library makes formulas and links of text that looks like them.
        sheet.add_write_handler(str, lambda sheet, *arguments: sheet.write_string(*arguments))
        sheet.write_row(0, 0, table.columns, workbook.add_format({"bold": True}))
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
    return file.getvalue()


def write_tsv_sheet(table: pl.DataFrame) -> Iterator[bytes]:
    """A table that people edit in a spreadsheet and upload again."""
    return _tsv([_disarm(table, " ")], *table.select(pl.col(pl.String)))


def write_vectors(
    entities: pl.Series,
    vectors: Floats,
    relations: pl.Series,
    relation_vectors: Floats,
    format: str,
    metadata: Mapping[str, str],
) -> Iterator[bytes]:
    """`[len(entities), dim]` vectors as npz, parquet or tsv, in pieces. Only npz holds the relations too."""
    if format == "npz":
        return _npz(
            metadata,
            entities=entities,
            vectors=vectors,
            relations=relations,
            relation_vectors=relation_vectors,
        )
    pieces = (
        (entities[rows].rename("name"), np.asarray(vectors[rows], np.float32))
        for rows in _slices(*vectors.shape)
    )
    if format == "parquet":
        return _parquet(
            (pl.DataFrame([names, pl.Series("vector", block)]) for names, block in pieces), metadata
        )
    if format == "tsv":
        dimensions = [f"d{i}" for i in range(vectors.shape[1])]
        frames = (
            pl.from_numpy(block, dimensions, orient="row").insert_column(0, names) for names, block in pieces
        )
        return _tsv(frames, entities)
    raise _unknown(format, "npz, parquet or tsv")


def _unknown(format: str, known: str) -> InvalidInput:
    return InvalidInput(f"Unknown format {format!r}. Choose {known}.")


def _slices(rows: int, width: int) -> Iterator[slice]:
    """At least one, so that an empty table still gets its header."""
    step = max(_BATCH_VALUES // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


def _disarm(frame: pl.DataFrame, prefix: str) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, prefix + "${0}"))


def _tsv(frames: Iterable[pl.DataFrame], *names: pl.Series) -> Iterator[bytes]:
    # Most tools read tab-separated text without quoting, so there is none unless some name needs it.
    quoted = any(series.str.contains(r'^"|[\t\r\n]').any() for series in names)
    return _delimited(frames, separator="\t", quote_style="non_numeric" if quoted else "never")


def _delimited(frames: Iterable[pl.DataFrame], **options: Any) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        yield frame.write_csv(None, include_header=number == 0, **options).encode()


class _Pipe(io.RawIOBase):
    """Takes what a library writes to a file, to be passed on in pieces."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _parquet(frames: Iterator[pl.DataFrame], metadata: Mapping[str, str]) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    pipe = _Pipe()
    first = next(frames).to_arrow()
    with pq.ParquetWriter(pipe, first.schema.with_metadata(dict(metadata)), compression="zstd") as writer:
        writer.write_table(first)
        for frame in frames:
            yield pipe.drain()
            writer.write_table(frame.to_arrow())
    yield pipe.drain()


def _npz(metadata: Mapping[str, str], **arrays: pl.Series | Floats) -> Iterator[bytes]:
    pipe = _Pipe()
    # Names are padded to the longest, which the fastest compression undoes. Vectors do not compress.
    with zipfile.ZipFile(cast(IO[bytes], pipe), "w", compresslevel=1) as archive:
        for key, text in metadata.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.save(member, np.array(text))
        for key, array in arrays.items():
            if isinstance(array, pl.Series):
                dtype = np.dtype(f"U{array.str.len_chars().to_numpy().max(initial=1)}")
                archive.compression, width = zipfile.ZIP_DEFLATED, dtype.itemsize // 4
            else:
                dtype = np.dtype(np.float32)
                archive.compression, width = zipfile.ZIP_STORED, array.shape[1]
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                description = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(member, description)
                for rows in _slices(len(array), width):
                    block = array[rows]
                    member.write(
                        np.asarray(
                            block.to_list() if isinstance(block, pl.Series) else block, dtype
                        ).tobytes()
                    )
                    yield pipe.drain()
    yield pipe.drain()
