import pytest

QUESTION = {"head": "elder0", "relation": "grandparent_of"}


@pytest.fixture
def predict(api, embedded):
    return lambda **params: (
        api.get(f"{embedded}/predict", params=params).raise_for_status().json()["predictions"]
    )


def test_a_missing_fact_is_predicted_from_each_side(predict):
    fact = {"head": "elder0", "relation": "grandparent_of", "tail": "ann0"}
    for asked in fact:
        best = predict(**{part: name for part, name in fact.items() if part != asked})[0]
        assert fact.items() <= best.items()
        assert (best["head_label"], best["relation_label"], best["known"]) == ("Elder0", None, False)


@pytest.mark.parametrize("method", ["best", "vectors"])
def test_a_short_list_is_the_start_of_a_long_one(predict, method):
    long = predict(**QUESTION, k=30, method=method)
    assert predict(**QUESTION, k=5, method=method) == long[:5]
    assert [link["score"] for link in long] == sorted((link["score"] for link in long), reverse=True)


def test_known_facts_are_hidden_unless_asked_for(predict):
    assert "bob0" not in [link["tail"] for link in predict(**QUESTION, k=200)]
    assert [link["tail"] for link in predict(**QUESTION, k=200, include_known=True) if link["known"]] == [
        "bob0"
    ]


def test_filters_apply_before_the_top_k(predict):
    assert [link["tail"][:4] for link in predict(**QUESTION, k=3, type="Town")] == ["town"] * 3
    assert {link["tail"] for link in predict(**QUESTION, candidate=["ann7", "town1"])} == {"ann7", "town1"}
    assert [link["tail"] for link in predict(**QUESTION, candidate=["ann7", "town1"], type="Town")] == [
        "town1"
    ]
    assert predict(**QUESTION, candidate="ann7", type="Town") == []


def test_an_explanation_is_made_of_stated_facts(predict, family_facts):
    paths = predict(**QUESTION, k=1, explain=True)[0]["explanation"]
    assert {tuple(triple) for path in paths for triple in path["path"]} <= set(family_facts)
    (direct,) = (
        path
        for path in paths
        if path["text"] == "Elder0 -[is a parent of]-> Parent0 -[is a parent of]-> Ann0"
    )
    assert direct["rule"] == "is a parent of(X, A) & is a parent of(A, Y) => grandparent_of(X, Y)"
    assert direct["support"] > 10
    assert 0.5 < direct["confidence"] <= 1


@pytest.mark.parametrize(
    ("params", "status", "mention"),
    [
        ({"head": "Eldr0", "relation": "parent_of"}, 404, "'elder0'"),
        ({"head": "elder0", "relation": "parentof"}, 404, "'parent_of'"),
        ({**QUESTION, "candidate": "nobody"}, 404, "'nobody'"),
        ({"head": "elder0"}, 422, "two of"),
        ({**QUESTION, "k": 5000}, 422, "4096"),
        ({**QUESTION, "metod": "best"}, 422, "metod"),
        ({**QUESTION, "space": "other"}, 409, "space"),
        ({**QUESTION, "snapshot": "other"}, 404, "snapshot"),
    ],
)
def test_a_bad_question_says_what_is_wrong(api, embedded, params, status, mention):
    reply = api.get(f"{embedded}/predict", params=params)
    assert reply.status_code == status
    assert mention in reply.json()["error"]["message"]


def test_a_graph_that_is_not_embedded_says_what_to_call(api, upload):
    path = upload()
    reply = api.get(f"{path}/predict", params=QUESTION)
    assert reply.status_code == 409
    assert f"POST {path}/embed" in reply.json()["error"]["message"]


def test_a_batch_answers_in_order_with_errors_in_place(api, embedded, predict):
    queries = [
        QUESTION,
        {"head": "nobody", "relation": "lives_in"},
        {"head": "ann0"},
        {**QUESTION, "type": "Town"},
    ]
    results = api.post(f"{embedded}/predict", json={"queries": queries, "k": 3}).json()["results"]
    assert results[0]["predictions"] == predict(**QUESTION, k=3)
    assert [result["error"]["code"] for result in results[1:3]] == ["not_found", "invalid_input"]
    assert results[3]["predictions"] == predict(**QUESTION, k=3, type="Town")
    assert api.post(f"{embedded}/predict", json={"queries": [QUESTION] * 1025}).status_code == 422


def test_scores_keep_their_order(api, embedded):
    triples = [["elder0", "grandparent_of", tail] for tail in ("town1", "ann0", "bob0")]
    absurd, missing, stated = api.post(f"{embedded}/score", json={"triples": triples}).json()["results"]
    assert [link["known"] for link in (absurd, missing, stated)] == [False, False, True]
    assert missing["probability"] > absurd["probability"]


def test_a_claim_is_certain_if_stated_and_an_unknown_name_spoils_only_its_own(api, embedded):
    claims = [["elder5", "grandparent_of", "ann5"], ["elder5", "grandparent_of", "anne5"]]
    claims += [["elder0", "grandparent_of", "ann0"], ["elder5", "grandparent_of", "ann6"]]

    stated, unknown, missing, false = api.post(f"{embedded}/score", json={"triples": claims}).json()[
        "results"
    ]

    assert stated["probability"] == 1 > stated["probability_if_hidden"] > 0.5
    assert unknown["error"]["code"] == "not_found"
    assert "'ann5'" in unknown["error"]["message"]
    assert missing["probability"] > 0.5 > 0.05 > false["probability"]
    assert "probability_if_hidden" not in missing
    assert "error" in api.post(f"{embedded}/score", json={"triples": claims[1:2]}).json()["results"][0]
