import numpy as np
import pandas as pd
import polars as pl
import pytest

from kgserve.errors import InvalidInput

libraries = pytest.mark.parametrize("library", ["pandas", "polars"])


@libraries
def test_each_item_of_a_list_is_a_row(client, kin, library):
    lists = {
        "tail": client.predict(kin, "elder0", "grandparent_of", explain=True),
        "probability": client.query(kin, ("elder5", ["parent_of", "parent_of"])),
        "similarity": client.similar(kin, "ann1"),
        "asks": client.questions(kin, "ann1"),
        "aliases": client.entities(kin, "ann"),
        "snapshot": client.snapshots(kin),
        "triples": client.graphs(),
        "status": client.jobs(),
        "origin": client.models(),
    }
    for column, items in lists.items():
        frame = items.to_frame(library)
        assert type(frame).__module__.startswith(library)
        assert list(frame.columns) == list(type(items[0]).model_fields)
        assert frame[column].to_list() == [getattr(item, column) for item in items]
    triples = client.triples(kin)
    assert triples.to_frame(library)["tail"].to_list() == [tail for _, _, tail in triples]


@libraries
def test_an_empty_result_still_has_its_columns(client, kin, library):
    frame = client.predict(kin, "elder0", "grandparent_of", candidates=[]).to_frame(library)
    assert frame["probability"].to_list() == []


@libraries
def test_a_batch_says_which_item_each_row_answers(client, kin, library):
    names = ["ann1", "nobody", "ann2"]
    for batch in (
        client.predict_many(kin, [(name, "lives_in", None) for name in names], k=2),
        client.score(kin, [(name, "lives_in", "town0") for name in names]),
        client.subgraphs(kin, [{"question_entities": [name]} for name in names]),
        client.ask_many(kin, [{"question": "Where does she live?", "entities": [name]} for name in names]),
    ):
        frame = batch.to_frame(library)
        errors = dict(zip(frame["position"], frame["error"], strict=True))
        assert [pd.isna(error) for error in errors.values()] == [True, False, True]
        assert errors[1] == batch[1].message


@libraries
def test_vectors_have_a_column_for_each_number(client, kin, library):
    (small,) = client.embed_graphs("general", [[("a", "r", "b")]])
    for result in (client.vectors(kin, ["bob1", "ann1"]), small):
        table = result.to_frame(library).to_numpy()
        assert list(table[:, 0]) == result.entities
        np.testing.assert_array_equal(table[:, 1:], result.vectors)


def test_the_library_is_pandas_if_it_is_installed(client, kin, monkeypatch):
    asked = client.ask(kin, "Who is the sibling of Ann1?")
    assert isinstance(asked.to_frame(), pd.DataFrame)
    assert asked.to_frame()["entity"][0] == "bob1"
    monkeypatch.setattr("kgserve.client.listing.find_spec", lambda name: name == "polars")
    assert isinstance(asked.to_frame(), pl.DataFrame)
    with pytest.raises(InvalidInput, match="'arrow'"):
        asked.to_frame("arrow")
