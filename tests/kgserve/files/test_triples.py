import pytest

from kgserve.errors import InvalidInput
from kgserve.files import clean_triples, read_graph


def test_report_accounts_for_every_line(save):
    lines = ["# note", "Title", "", "head,relation,tail,negated,type", "a,r,b,,", " a , r , b ,false,"]
    lines += ["a,r,a,,", "", "a,r,c,TRUE,", ",,,,x", "c,s,d,,Undirected", "# end"]
    graph, report = read_graph(save("\n".join(lines)))
    assert graph.to_frame().rows() == [("a", "r", "a"), ("a", "r", "b"), ("c", "s", "d"), ("d", "s", "c")]
    assert report.model_dump() == {
        "format": "comma-separated",
        "columns": {"head": "head", "relation": "relation", "tail": "tail"},
        "rows": 6,
        "kept": 3,
        "merged": 1,
        "set_aside": {"negated": 1, "no_edge": 1},
        "skipped": {"comment": 2, "title": 1, "header": 1, "blank": 2},
        "mirrored": 1,
        "self_loops": 1,
        "labels": None,
    }


def test_symmetric_relations_must_exist(save):
    path = save("a\tknows\tb\n")
    assert read_graph(path, symmetric=["knows"])[0].symmetric == ("knows",)
    with pytest.raises(InvalidInput, match=r"'know'.*'knows'"):
        read_graph(path, symmetric=["know"])


def test_lists_follow_the_same_rules_for_names():
    assert clean_triples([[" NA ", "r", "007\n"]]).rows(named=True) == [
        {"head": "NA", "relation": "r", "tail": "007"}
    ]
    assert clean_triples([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", " ", "b"], "Triple 2 .* no relation"),
        (["a", "r"], "Triple 2 must"),
        (["\ud800", "r", "b"], "Unicode"),
    ],
)
def test_bad_list_is_refused(row, message):
    with pytest.raises(InvalidInput, match=message):
        clean_triples([["a", "r", "b"], row])
