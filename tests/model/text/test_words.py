import numpy as np
import polars as pl
import pytest

from model.text.names import readable
from model.text.words import fold, split, split_ascii, terms


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("http://example.org/pottery/Caf%C3%A9_Noir", "Café Noir"),
        ("http://example.org/pottery#GlazedBowl", "Glazed Bowl"),
        ("http://dbpedia.org/resource/AC/DC", "AC/DC"),
        ("AC/DC", "AC/DC"),
        ("/c/en/ice_cream/n", "ice cream"),
        ("/r/AtLocation", "At Location"),
        ("dbr:Leonardo_DiCaprio", "Leonardo DiCaprio"),
        ("HTTPServer", "HTTP Server"),
        ("CPUs", "CPUs"),
        ("__film__actor", "film actor"),
        ("2001: A Space Odyssey", "2001: A Space Odyssey"),
        ("100% beef", "100% beef"),
        (None, None),
    ],
)
def test_a_name_reads_as_words(name, text):
    names = pl.Series([name, "other"], dtype=pl.String)
    assert readable(names).to_list() == [text, "other"]
    assert names[0] == name


def test_folding_drops_case_and_accents_and_keeps_syllables_whole():
    assert fold(pl.Series(["Buñuel", "STRAßE", "Łódź", "도자기", "ガス", "Plain"])).to_list() == [
        *("bunuel", "strasse", "lodz", "도자기", "ガス", "plain")
    ]


def test_unspaced_scripts_are_split_by_the_character():
    assert split(pl.Series(["東京 in C++, C#"])).to_list() == [["東", "京", "in", "C++", "C#"]]


def test_terms_are_stems_without_stop_words():
    found = terms(pl.Series(["The directed Movies", None, "", "directs"]))
    assert found.rows() == [(0, "direct"), (0, "movi"), (3, "direct")]


def test_the_short_cut_for_ascii_splits_alike():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("aZ9_+#' -.\n"), 12)) for _ in range(500)]
    assert list(map(split_ascii, texts)) == split(pl.Series(texts)).to_list()
