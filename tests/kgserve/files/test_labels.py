import pytest

from kgserve.errors import InvalidInput
from kgserve.files import read_labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007\tBond, James\n", ("007", "Bond, James", None)),
        ("007\tBond\tspy\n", ("007", "Bond", "spy")),
        ("P31\tlabel\n", ("P31", "label", None)),
        ("Cast\n\nType;Label;Name;Notes\nspy;Bond;007;x\n;;;\n", ("007", "Bond", "spy")),
        ("id,name,kind\n007,Bond,spy\n", ("007", "Bond", "spy")),
        ("agent,name\n007,Bond\n", ("007", "Bond", None)),
        ("agent,agentLabel\n007,Bond\n", ("007", "Bond", None)),
        (",Id,Label\n0,007,Bond\n", ("007", "Bond", None)),
        ("agentId:ID,name,:LABEL\n007,Bond,spy\n", ("007", "Bond", "spy")),
        ("entity,type\n007,spy\n", ("007", None, "spy")),
        ('{"id": 7, "label": "Bond", "type": null}', ("7", "Bond", None)),
    ],
)
def test_tables_as_people_save_them(text, expected, save):
    labels = read_labels(save(text))
    assert labels.columns == ["name", "label", "type"]
    assert labels.rows() == [expected]


def test_types_may_be_left_out(save):
    labels = read_labels(save("Q1,Ada Lovelace,\nQ2,Alan Turing,\nQ3,London,city\n"))
    assert labels.rows() == [
        ("Q1", "Ada Lovelace", None),
        ("Q2", "Alan Turing", None),
        ("Q3", "London", "city"),
    ]


def test_a_name_has_one_label_and_any_number_of_types(save):
    labels = read_labels(save("name,label,type\na,,x\na,First,\na,Second,y\na,,x\n"))
    assert labels.rows() == [("a", "First", "x"), ("a", "First", "y")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,label\na,A\n,B\n", "Line 3 has no name"),
        ("head,relation,tail\na,r,b\n", "not evident.*'head'"),
        ("a\tb\tc\td\n", "not evident"),
        ("Q1,Ada\nQ2,Turing, Alan\nQ3,Bob\n", "Line 2"),
    ],
)
def test_refusal_names_the_cause(text, message, save):
    with pytest.raises(InvalidInput, match=message):
        read_labels(save(text))
