import pytest

from kgserve.errors import InvalidInput
from kgserve.files import read_graph


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_may_have_several_tails_or_none(save, small_chunks, end):
    lines = ["# made by hand", "node1  pp node2 node3 ", "", "alone", *[f"#a pd b{i} c" for i in range(20)]]
    graph, report = read_graph(save(end.join(lines), "net.sif"))
    expected = {("node1", "pp", "node2"), ("node1", "pp", "node3"), ("#a", "pd", "c")}
    assert set(graph.to_frame().rows()) == expected | {("#a", "pd", f"b{i}") for i in range(20)}
    assert (report.set_aside, report.skipped) == ({"no_edge": 1}, {"comment": 1, "blank": 1})


def test_a_tab_lets_names_hold_spaces_and_a_hub_is_not_too_wide(triples):
    tails = [f"gene {i}" for i in range(3000)]
    read = triples("lone node\nbig hub\tbinds to\t" + "\t".join(tails) + "\t\n", filename="net.sif")
    assert read == {("big hub", "binds to", tail) for tail in tails}


def test_further_columns_of_a_table_are_no_tails(triples):
    assert triples("source\tinteraction\ttarget\tweight\na\tpp\tb\t3\n", filename="x.sif") == {
        ("a", "pp", "b")
    }
    assert triples("a pp b 0.5\nb pp c 0.25\n", filename="x.sif") == {("a", "pp", "b"), ("b", "pp", "c")}


@pytest.mark.parametrize(
    ("content", "filename", "cause"),
    [
        ("a pp b c\nb pp\n", "x.sif", "Line 2 has .* no tail"),
        ("a\tpp\tb\nb\t\tc\td\n", "x.sif", "Line 2 has .* no relation"),
        ("a pp b\nb pp c d\nc pp d\n", None, r"Line 2 has more .* \.sif"),
    ],
)
def test_a_broken_line_is_named(triples, content, filename, cause):
    with pytest.raises(InvalidInput, match=cause):
        triples(content, filename=filename)
