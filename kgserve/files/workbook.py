"""Excel workbooks. openpyxl streams rows, where faster readers allocate a sheet's whole rectangle at once."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

import openpyxl

from kgserve.errors import InvalidInput, KgserveError
from kgserve.files.source import Source
from kgserve.files.table import LIST, Table, in_batches
from kgserve.limits import enforce

_SHEET_ROWS = 2**20
# Strict Open XML is the usual kind under other namespaces, which openpyxl does not know.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"
# How a workbook spells a control character, such as a carriage return.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


def read_workbook(source: Source) -> dict[str, Table]:
    """The visible sheets, and the one that the user names."""
    with _readable(), zipfile.ZipFile(source.path) as archive:
        # A zip member cannot be read past the size that it declares.
        size = sum(member.file_size for member in archive.infolist())
        for limit in ("max_upload_bytes", "max_document_bytes"):
            enforce(source.limits, limit, size, "bytes in the workbook once unpacked")
        if _STRICT.search(archive.read("_rels/.rels")):
            with zipfile.ZipFile(file := io.BytesIO(), "w") as usual:
                for name in archive.namelist():
                    usual.writestr(name, _STRICT.sub(_USUAL, archive.read(name)))
        else:
            file = io.BytesIO(source.path.read_bytes())
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return {
        sheet.title: Table(f"xlsx, sheet {sheet.title!r}", in_batches(_rows(sheet)), unit="Row")
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible" or sheet.title.casefold() == (source.hints.sheet or "").casefold()
    }


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except KgserveError:
        raise
    except Exception as error:  # openpyxl lets every kind of error through.
        raise InvalidInput(f"The file is a zip archive, but not a readable xlsx workbook: {error}") from None


def _rows(worksheet: Any) -> Iterator[tuple[int, list[str]]]:
    with _readable():
        worksheet.reset_dimensions()  # Some programs declare them wrongly.
        for number, row in enumerate(islice(worksheet.iter_rows(), _SHEET_ROWS), 1):
            cells = list(row)
            while cells and cells[-1].value is None:
                cells.pop()
            yield number, [LIST * (cell.data_type == "e") + _text(cell.value) for cell in cells]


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
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), str(value))
