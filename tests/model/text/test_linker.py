import numpy as np
import polars as pl
import pytest

from kgserve.labels import Labels
from kgserve.names import Names
from model.text.linker import Linker

NAMES = [
    *("a", "the", "no", "who", "door", "revolving", "revolving_door", "city", "therapist", "US", "IT"),
    *("New_York", "new york times", "C", "C++", "Café", "東京", "도자기", "고양이", "The Who?", "!!!", "Q42"),
    *("Bank", "bank", "Martin Scorsese", "Leonardo DiCaprio", "Luis Buñuel", "Pink_Floyd", "AC/DC", "Alien"),
    *("The Departed", "Up", "Up!", "unit1001", "Mercury (planet)", "n1", "/c/en/boat_shed/n"),
    *("http://example.org/things#SteamEngine", "http://example.org/Caf%C3%A9_Noir"),
]
LABELS = {"name": ["Q42", "n1"], "label": ["Douglas Adams", "glazed bowl, a thing"], "alias": ["DNA", None]}


def linker(names, table=None, degrees=None):
    return Linker.of(Labels.align(Names("entity", pl.Series(sorted(names))), table), degrees)


@pytest.fixture(scope="module")
def things():
    return linker(NAMES, pl.DataFrame(LABELS))


def best(linker, text, **options):
    [linked] = linker.link([text], **options)
    return [linker.labels.names[mention.candidates[0].entity] for mention in linked.mentions]


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("a Revolving  Door is the Zorb's", ["revolving_door"]),
        ("revolving_doors in cities", ["revolving_door", "city"]),
        ("the New York Times", ["new york times"]),
        ("doors in NEW-YORK", ["door", "New_York"]),
        ("C++ or C?", ["C++", "C"]),
        ("a cafe, 東京に", ["Café", "東京"]),
        ("도자기는 어디에서 고양이가", ["도자기", "고양이"]),
        ("douglas adams, or DNA", ["Q42", "Q42"]),
        ("steam engine, boat shed", ["http://example.org/things#SteamEngine", "/c/en/boat_shed/n"]),
        ("Is Café Noir open?", ["http://example.org/Caf%C3%A9_Noir"]),
        ("scorsese and bunuel", ["Martin Scorsese", "Luis Buñuel"]),
        ("films by scorcese", ["Martin Scorsese"]),
        (
            "leonardo di caprio, Pink Floyd, acdc, AC/DC",
            ["Leonardo DiCaprio", "Pink_Floyd", "AC/DC", "AC/DC"],
        ),
        ("who made alein and departed", ["Alien", "The Departed"]),
        ("the glazed bowl on mercury", ["n1", "Mercury (planet)"]),
        ("is IT from the US?", ["IT", "US"]),
        ("is it for us?", []),
        ("the bank, the Bank", ["bank", "Bank"]),
        ("is Up! like Up?", ["Up!", "Up"]),
        ("unit1002", []),
        ("no", []),
        ("?!", []),
        ("", []),
    ],
)
def test_mentions(things, text, entities):
    assert best(things, text) == entities


def test_a_link_scores_less_the_less_it_is_like_the_label(things):
    texts = ["by Martin Scorsese", "by martin scorsese", "by martin scorsse", "by scorcese"]
    scores = [linked.mentions[0].candidates[0].score for linked in things.link(texts)]
    assert 1 > scores[0] > scores[1] > scores[2] > scores[3] > 0


def test_a_whole_short_answer_may_be_stop_words(things):
    found = [best(things, text, short_answers=True) for text in ("No", "the who", "the door")]
    assert found == [["no"], ["The Who?"], ["door"]]


def test_any_one_edit_of_a_long_name_is_found():
    random = np.random.default_rng(0)
    names = [" ".join("".join(random.choice(list("abcdefgh"), size)) for size in (4, 7)) for _ in range(300)]
    many = linker(names)
    for name in names:
        at = random.integers(len(name) - 1)
        edits = [name[at + 1], "z" + name[at + 1], "z" + name[at : at + 2], name[at + 1] + name[at]]
        for edit in edits:
            assert name in best(many, f"where is {name[:at]}{edit}{name[at + 2 :]} now")


def test_only_the_best_connected_namesakes_are_linked():
    names = [f"e{number:02}" for number in range(20)]
    towns = linker(names, pl.DataFrame({"name": names, "label": "Springfield"}), np.arange(20))
    [linked] = towns.link(["Springfield"])
    assert [each.entity for each in linked.mentions[0].candidates] == list(range(19, 11, -1))


def test_a_graph_without_words_links_nothing():
    assert best(linker(["!", "?"]), "what then, Ada?") == []


def test_search_puts_equals_before_prefixes_before_the_rest_and_forgives_a_typo():
    names = ["Old Athens", "Q1", "Q2", "http://x.org/Athens", "http://x.org/Athens_Zoo"]
    places = linker(names, pl.DataFrame({"name": ["Q1", "Q2"], "label": ["Athens airport", "Rome"]}))
    assert places.search("ATHENS").tolist() == [3, 4, 1, 0]
    assert places.search("athnes").tolist()[0] == 3
    assert 4 in places.search("x.org/Athens_")
    assert places.search("Q2").tolist() == [2]
    assert places.search(".*").tolist() == []
