"""Excel workbooks. openpyxl streams rows, where faster readers allocate a sheet's whole rectangle at once."""

import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import openpyxl

from kgserve.errors import InvalidInput, KgserveError
from kgserve.files.source import Source
from kgserve.files.table import Table, in_batches
from kgserve.limits import enforce
from kgserve.spelling import option

_SHEET_ROWS = 2**20


def read_workbook(source: Source, sheet: str | None) -> Table:
    table = Table("xlsx", iter(()), unit="Row")
    table.batches = in_batches(_rows(source, sheet, table))
    return table


def _rows(source: Source, sheet: str | None, table: Table) -> Iterator[tuple[int, list[str]]]:
    with source.path.open("rb") as file:
        try:
            # A zip member cannot be read past the size that it declares.
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            for limit in ("max_upload_bytes", "max_document_bytes"):
                enforce(source.limits, limit, size, "bytes in the workbook once unpacked")
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            worksheet = _choose(workbook.worksheets, sheet)
            table.format = f"xlsx, sheet {worksheet.title!r}"
            yield from enumerate(_cells(worksheet, _SHEET_ROWS), 1)
        except KgserveError:
            raise
        except Exception as error:  # openpyxl lets every kind of error through.
            raise InvalidInput(
                f"The file is a zip archive, but not a readable xlsx workbook: {error}"
            ) from None


def _choose(worksheets: list[Any], sheet: str | None) -> Any:
    if sheet is not None:
        matches = [each for each in worksheets if each.title.casefold() == sheet.strip().casefold()]
    else:
        # A sheet of notes has one column.
        tables = (each for each in worksheets if any(sum(map(bool, row)) > 1 for row in _cells(each, 100)))
        matches = [each for each in tables if each.sheet_state == "visible"] or worksheets[:1]
    if len(matches) != 1:
        titles = ", ".join(repr(each.title) for each in worksheets)
        problem = "Several sheets hold a table" if matches else f"There is no sheet {sheet!r}"
        raise InvalidInput(f"{problem}. Choose one of {titles} with the option {option('sheet')}.")
    return matches[0]


def _cells(worksheet: Any, rows: int) -> Iterator[list[str]]:
    worksheet.reset_dimensions()  # Some programs declare them wrongly.
    for row in islice(worksheet.iter_rows(values_only=True), rows):
        cells = list(row)
        while cells and cells[-1] is None:
            cells.pop()
        yield [_text(value) for value in cells]


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return str(value).removesuffix(".0")
        case datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)
