import numpy as np
import polars as pl
import pytest

from kgserve.labels import Labels
from kgserve.names import Names
from model.text.lexicon import Lexicon

NAMES = [
    *(
        "a",
        "the",
        "no",
        "who",
        "door",
        "revolving",
        "revolving_door",
        "city",
        "new",
        "news",
        "the_new",
        "bus",
    ),
    *("New_York", "new york times", "C", "C++", "Café", "東京", "The Who?", "!!!", "Q42", "Bank", "bank"),
    *("http://example.org/things#Steam_Engine", "/c/en/boat_shed/n"),
]


def linker(names, labels=None, degrees=None):
    known = Names("entity", pl.Series(sorted(names)))
    table = labels and pl.DataFrame({"name": list(labels), "label": list(labels.values()), "type": None})
    lexicon = Lexicon.of(Labels.align(known, table), np.ones(len(known), int) if degrees is None else degrees)

    def link(*texts, **options):
        found = lexicon.link(texts, **options)
        return [([known[index] for index in entities], unlinked) for entities, unlinked in found]

    return link


@pytest.mark.parametrize(
    ("text", "entities", "unlinked"),
    [
        ("A Revolving  Door is the Zorb's", ["revolving_door"], ["Zorb"]),
        ("revolving_doors in cities", ["revolving_door", "city"], []),
        ("the New York Times", ["new york times"], []),
        ("buses in NEW-YORK", ["bus", "New_York"], []),
        ("the new news", ["new", "the_new", "news", "new"], []),
        ("C++ or C?", ["C++", "C"], []),
        ("a cafe, 東京に", ["Café", "東京"], ["に"]),
        ("who is douglas adams", ["Q42"], []),
        ("steam engine, boat shed", ["http://example.org/things#Steam_Engine", "/c/en/boat_shed/n"], []),
        ("bank", ["Bank", "bank"], []),
        ("no", [], []),
        ("?!", [], []),
    ],
)
def test_mentions(text, entities, unlinked):
    assert linker(NAMES, {"Q42": "Douglas Adams", "city": "City"})(text) == [(entities, unlinked)]


def test_a_whole_short_answer_may_be_stop_words():
    found = linker(NAMES)("No", "the who", "the door", short_answers=True)
    assert [entities for entities, _ in found] == [["no"], ["The Who?"], ["door"]]


def test_texts_of_a_batch_stay_apart():
    assert linker(NAMES)("revolving", "", "door x") == [(["revolving"], []), ([], []), (["door"], ["x"])]


def test_only_the_best_connected_namesakes_are_linked():
    names = [f"e{number:02}" for number in range(20)]
    [(entities, _)] = linker(names, dict.fromkeys(names, "Springfield"), np.arange(20))("Springfield")
    assert entities == names[:11:-1]


def test_a_graph_without_words_links_nothing():
    assert linker(["!", "?"])("what then, Ada?") == [([], ["Ada"])]
