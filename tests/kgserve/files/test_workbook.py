import io
from datetime import datetime

import openpyxl
import pytest

from kgserve.errors import InvalidInput

HEADER = ["Head", "Relation", "Tail"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_table_is_found_past_notes_titles_and_margins(triples):
    rows = [
        ["Parts"],
        [],
        [None, *HEADER],
        [None, 1001, "made", datetime(2024, 2, 1)],
        [],
        [None, "007", "is", 1.5],
    ]
    content = workbook(notes=[["Read me"]], parts=rows)
    assert triples(content) == {("1001", "made", "2024-02-01"), ("007", "is", "1.5")}


def test_one_of_several_tables_must_be_chosen(triples):
    content = workbook(old=[["a", "r", "b"]], new=[["c", "r", "d"]])
    assert triples(content, sheet="New") == {("c", "r", "d")}
    with pytest.raises(InvalidInput, match="'old', 'new' with the option sheet"):
        triples(content)


def test_gap_is_named_by_its_row(triples):
    with pytest.raises(InvalidInput, match=r"Row 4 .* no tail"):
        triples(workbook(links=[HEADER, ["a", "r", "b"], [], ["c", "r"]]))


def test_damaged_workbook_is_refused(triples):
    with pytest.raises(InvalidInput, match="xlsx file is damaged"):
        triples(workbook(links=[HEADER])[:500])
