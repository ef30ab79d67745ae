import io
import re
import zipfile
from datetime import datetime

import openpyxl
import polars as pl
import pytest

from kgserve.errors import InvalidInput
from kgserve.files import read_labelled, write_sheet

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


def test_an_error_value_is_no_entity(triples):
    content = workbook(links=[HEADER, ["a", "r", "b"], ["c", "r", "#N/A"]])
    with pytest.raises(InvalidInput, match="Row 3 has the error #N/A in place of its tail"):
        triples(content)
    assert triples(content, skip_incomplete=True) == {("a", "r", "b")}


def test_a_carriage_return_is_read_as_one(triples):
    content = write_sheet(pl.DataFrame({"head": "a\r\nb", "relation": "r\r", "tail": "c"}), "xlsx")
    assert triples(content) == {("a\r\nb", "r", "c")}


def test_strict_open_xml(triples):
    usual = zipfile.ZipFile(io.BytesIO(workbook(links=[HEADER, ["a", "r", "b"]])))
    namespaces = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as strict:
        for name in usual.namelist():
            strict.writestr(name, re.sub(namespaces, rb"purl.oclc.org/ooxml/\1", usual.read(name)))
    assert triples(content.getvalue()) == {("a", "r", "b")}


def test_a_sheet_of_nodes_describes_the_edges_beside_it(save):
    content = workbook(Nodes=[["Id", "Label"], [1, "Kiln"]], Edges=[HEADER, [1, "r", 2]])
    assert read_labelled(save(content))[2].rows() == [("entity", "1", "label", "Kiln", None)]
