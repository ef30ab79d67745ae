import random

import pytest

from kgserve.errors import InvalidInput

PEOPLE = [f"{first}{last}" for first in "abcde" for last in "vwxyz"]
LINKS = [(name, ["knows", "likes"][i % 2], PEOPLE[i - 1]) for i, name in enumerate(PEOPLE)]


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "rows",
    [
        [("1", "2", "3")],
        [("0", "0", "0"), ("0", "1", "1"), ("0", "2", "2")],
        [("node1", "knows", "node2"), ("node3", "likes", "node4")],
        [("subject", "related_to", "object"), ("verb", "related_to", "noun")],
        [("alice", "type", "person"), ("bob", "knows", "carol")],
        [("item", "type", "class")],
        [("a", "relation", "b"), ("c", "relation", "d")],
        [("a", "relation", "b")],
        [("a", "r", "b"), ("head", "relation", "tail")],
        [("#tag", "in", "post"), ("#other", "on", "page")],
        [("x^2", "is", "square")],
        [("PAR1", "binds", "thrombin")],
        [("<a>", "<r>", "<b>")],
        [("[1]", "cites", "{2}")],
        [("a, b, c", "r; s; t", "d|e|f")],
        [("alice", f"property{i}", f"value{i}") for i in range(50)],
        [("=1+1", "odd one", "x"), *LINKS],
        [("start", "begins", "finish"), *LINKS[:10]],
    ],
)
def test_plain_triples_read_in_their_order(rows, triples):
    assert triples(tsv(rows)) == set(rows)


@pytest.mark.parametrize("prefixes", [("", ""), ("e", "r"), ("entity", "relation")])
def test_random_graphs_of_any_size_read_in_their_order(prefixes, triples):
    entity, relation = prefixes
    pick = random.Random(0).randrange
    for size in [1, 2, 3, 5, 8, 20, 30, 100] * 5:
        entities, relations = pick(2, 60), pick(1, 20)
        rows = [
            (f"{entity}{pick(entities)}", f"{relation}{pick(relations)}", f"{entity}{pick(entities)}")
            for _ in range(size)
        ]
        assert triples(tsv(rows)) == set(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [(h, t, r) for h, r, t in LINKS[:4]],
        [(r, h, t) for h, r, t in LINKS],
        [(i, i * 7 % 40, i % 3) for i in range(40)],
        [(h, t, i / 7) for i, (h, _, t) in enumerate(LINKS)],
        [("drug", "effect", "disease"), *LINKS],
        [("source", "how", "target"), *LINKS[:3]],
        [("user", "film"), *((i, i + 9) for i in range(9))],
        [("source", "target", "colour"), ("a", "b", "red")],
        [("source", "target", "from", "to"), ("a", "b", "Oslo", "Rome")],
        [("source", "target", "type", "label"), ("a", "b", "c", "d")],
        [("head", "tail", "tail"), ("a", "b", "c")],
        [("only",), ("names",)],
    ],
)
def test_doubt_gets_a_refusal_that_shows_the_rows(rows, triples):
    with pytest.raises(InvalidInput, match=r"first rows are .* Choose the columns"):
        triples(tsv(rows))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b", {}, ("a", "linked_to", "b")),
        ("source,target,weight\na,b,0.5", {}, ("a", "linked_to", "b")),
        ("Source,Target,Type,Label\na,b,Directed,", {}, ("a", "linked_to", "b")),
        ("drug,relation,disease\na,r,b", {}, ("a", "r", "b")),
        ("s,p,o\na,r,b", {}, ("a", "r", "b")),
        ("?s\t?p\t?o\na\tr\tb", {}, ("a", "r", "b")),
        ("Head Entity,Relation Type,Tail Entity,start,end\na,r,b,1,2", {}, ("a", "r", "b")),
        (":START_ID(User),:END_ID(Film),:TYPE\na,b,r", {}, ("a", "r", "b")),
        ("My list\nwho,what,whom\nb,r,a", {"head": "WHOM", "tail": "who"}, ("a", "r", "b")),
        ("who,what,whom\na,r,b", {"header": True}, ("a", "r", "b")),
        ("head,relation,tail", {"header": False}, ("head", "relation", "tail")),
        ("r,b,a,9", {"head": "3", "relation": "1", "tail": "2"}, ("a", "r", "b")),
        ("part,maker,region\na,b,north", {"head": "part", "tail": "maker"}, ("a", "linked_to", "b")),
        ("a,b,r", {"head": "1", "tail": "2"}, ("a", "r", "b")),
        ("a,b,r", {"relation": "3"}, ("a", "r", "b")),
        ("head,relation,tail\na,r,b", {"head": "3", "tail": "1"}, ("b", "r", "a")),
    ],
)
def test_headers_and_options_choose_the_columns(text, options, expected, triples):
    assert triples(text, **options) == {expected}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": "who"}, "who.*'source'"),
        ({"tail": "4"}, "no single column '4'"),
        ({"head": "3"}, "different"),
    ],
)
def test_bad_choice_is_named(options, message, triples):
    with pytest.raises(InvalidInput, match=message):
        triples("source,relation,target\na,r,b", **options)


def test_relation_is_found_below_many_rows_of_nodes(triples):
    assert triples("_id,name,_start,_end,_type\n" + "1,x,,,\n" * 2000 + ",,1,1,IS\n") == {("1", "IS", "1")}


def test_relation_that_only_late_rows_have_is_not_dropped(triples):
    with pytest.raises(InvalidInput, match="Line 2002 has a relation"):
        triples("source,target,label\n" + "a,b,\n" * 2000 + "a,c,knows\n")


@pytest.mark.parametrize(
    "content",
    [
        "head,relation,tail\na,r,b\nhead,relation,tail\nb,r,head\n",
        '\ufeff"head","relation","tail"\na,r,b\n\ufeff"Head","Relation","Tail"\nb,r,head\n',
        "| head | relation | tail |\n|:---|:---:|---|\n| a | r | b |\n| b | r | head |\n",
        "head,relation,tail\n----,--------,----\na,r,b\nb,r,head\n",
        "0,1,2\na,r,b\nb,r,head\n",
        '"V1","V2","V3"\na,r,b\nb,r,head\n',
    ],
)
def test_what_tools_write_around_the_rows_is_no_triple(triples, content):
    assert triples(content) == {("a", "r", "b"), ("b", "r", "head")}


def test_numbered_names_are_no_header(triples):
    assert len(triples("0,1,2\n3,1,4\n")) == len(triples("v1,v2\nv3,hub\n")) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("head,relation,tail\na,r,b\ntail,relation,head\nc,r,b\n", "Line 3 is a second header"),
        ("1 2 0.5\n2 3 0.7\n3 4 1.0\n4 5 0.2\n", "weight"),
    ],
)
def test_rows_that_would_be_misread_are_refused(triples, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        triples(content)
