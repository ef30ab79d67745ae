import csv
import io

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kgserve.errors import InvalidInput
from kgserve.files import clean_triples, write_graph, write_sheet, write_vectors
from kgserve.graph import Graph

AWKWARD = [
    *"\t\r\n\"',;| #\\=+-@.%<>{}[]\0\ufeff",
    "_:",
    "kgserve:/",
    "http://e/",
    "/../",
    "%41",
    "head",
    "NA",
    "0",
]
AWKWARD += ["x^", "undirected", "a" * 32]
NAMES = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), min_size=1, max_size=4).map("".join)
TRIPLES = st.lists(st.tuples(*[NAMES.filter(str.strip)] * 3), min_size=1, max_size=6)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-1-1"]


@pytest.mark.parametrize("format", ["tsv", "csv", "nt", "parquet"])
@settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
@given(rows=TRIPLES, named=st.booleans())
def test_export_reads_back_to_the_same_graph(format, rows, named, triples):
    graph = Graph.from_frame(clean_triples(rows))
    content = b"".join(write_graph(graph, format))
    assert triples(content, filename=f"graph.{format}" if named else None) == set(graph.to_frame().rows())


@pytest.mark.parametrize("format", ["tsv", "csv", "nt", "parquet"])
def test_graph_comes_in_pieces(format, triples, monkeypatch):
    monkeypatch.setattr("kgserve.files.export._BATCH_VALUES", 6)
    rows = {(f"e{i}", "r", f"e{i + 1}") for i in range(7)}
    pieces = list(write_graph(Graph.from_triples(rows), format))
    assert len(pieces) == 4
    assert triples(b"".join(pieces)) == rows


def test_ordinary_names_are_written_plainly():
    graph = Graph.from_triples([("http://e/a", "fits", '12" pipe')])
    assert b"".join(write_graph(graph, "tsv")) == b'head\trelation\ttail\nhttp://e/a\tfits\t12" pipe\n'
    assert b"".join(write_graph(graph, "nt")) == b"<http://e/a> <kgserve:/fits> <kgserve:/12%22%20pipe> .\n"


def test_no_csv_cell_is_a_formula():
    table = pl.DataFrame({"name": [*FORMULAS, "-5"], "score": -0.5})
    rows = list(csv.reader(io.StringIO(write_sheet(table, "csv").decode("utf-8-sig"))))
    assert rows == [["name", "score"], *([f"'{name}", "-0.5"] for name in FORMULAS), ["-5", "-0.5"]]
    graph = Graph.from_triples([("=1+1", "@r", "-2+3")])
    assert b"".join(write_graph(graph, "csv")).endswith(b"\n =1+1, @r, -2+3\n")


def test_no_xlsx_cell_is_a_formula_or_link():
    names = [*FORMULAS, "{=1+1}", "007", "http://e/a"]
    content = write_sheet(pl.DataFrame({"name": names, "score": 0.5, "label": None}), "xlsx")
    rows = list(openpyxl.load_workbook(io.BytesIO(content)).active)[1:]
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in rows] == [
        (n, "s", None) for n in names
    ]
    assert rows[0][1].value == 0.5


@pytest.mark.parametrize("count", [0, 1, 5])
def test_vectors_read_back_exactly(count, monkeypatch):
    monkeypatch.setattr("kgserve.files.export._BATCH_VALUES", 6)
    names = pl.Series(["007", "a\tb", '"é"', "NA", "=1"][:count], dtype=pl.String)
    vectors = np.random.default_rng(0).normal(size=(count, 3)).astype(np.float32)

    def export(format):
        return b"".join(
            write_vectors(names, vectors, pl.Series(["r"]), np.ones((1, 3)), format, {"space": "s1"})
        )

    arrays = np.load(io.BytesIO(export("npz")), allow_pickle=False)
    assert (list(arrays["entities"]), list(arrays["relations"]), arrays["space"]) == (
        list(names),
        ["r"],
        "s1",
    )
    assert arrays["relation_vectors"].tolist() == [[1, 1, 1]]
    parquet = pl.read_parquet(export("parquet"))
    assert pl.read_parquet_metadata(io.BytesIO(export("parquet")))["space"] == "s1"
    tsv = pl.read_csv(export("tsv"), separator="\t", infer_schema=False)
    assert list(parquet["name"]) == list(tsv["name"]) == list(names)
    for read in (
        arrays["vectors"],
        parquet["vector"].to_numpy(),
        tsv.drop("name").cast(pl.Float32).to_numpy(),
    ):
        np.testing.assert_array_equal(read, vectors)


def test_unknown_format_is_refused_before_streaming():
    with pytest.raises(InvalidInput, match="'pdf'"):
        write_graph(Graph.from_triples([("a", "r", "b")]), "pdf")
