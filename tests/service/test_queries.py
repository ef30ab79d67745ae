def path(start, *relations):
    return {"start": start, "relations": list(relations)}


def ask(api, graph, *paths, **options):
    return api.post(f"{graph}/query", json={"paths": paths, **options})


def entities(response):
    return [answer["entity"] for answer in response.json()["answers"]]


def test_proven_answers_come_first_and_predicted_ones_follow_with_their_path(api, embedded):
    reply = ask(api, embedded, path("elder0", "grandparent_of"), k=2).json()
    proven, predicted = reply["answers"]
    assert (proven["entity"], proven["label"], proven["proven"], proven["probability"]) == (
        "bob0",
        "Bob0",
        True,
        1,
    )
    assert (predicted["entity"], predicted["proven"]) == ("ann0", False)
    [[step]] = predicted["paths"]
    assert (step["head"], step["relation"], step["tail"], step["known"]) == (
        "elder0",
        "grandparent_of",
        "ann0",
        False,
    )
    assert 0 < step["probability"] < 1
    assert not reply["stale"]


def test_backwards_steps_intersections_and_types(api, embedded, family_facts):
    siblings = path("ann5", "^parent_of", "parent_of")
    assert entities(ask(api, embedded, siblings, k=1)) == ["bob5"]
    assert "ann5" not in entities(ask(api, embedded, siblings, k=100))
    assert entities(ask(api, embedded, siblings, k=2, revisit_start=True)) == ["ann5", "bob5"]
    town = next(tail for head, relation, tail in family_facts if (head, relation) == ("ann5", "lives_in"))
    both = ask(api, embedded, path(town, "^lives_in"), path("elder5", "parent_of")).json()["answers"]
    assert [answer["entity"] for answer in both if answer["proven"]] == ["parent5"]
    assert {name[:4] for name in entities(ask(api, embedded, siblings, type="Town"))} == {"town"}


def test_a_batch_is_answered_in_order_and_an_unknown_name_fails_alone(api, embedded):
    good, bad = path("elder7", "parent_of"), path("elder7", "^parent_off")
    first, second = api.post(
        f"{embedded}/query", json={"queries": [{"paths": [bad]}, {"paths": [good]}]}
    ).json()["results"]
    assert "'parent_off'. Close matches: 'parent_of'" in first["error"]["message"]
    assert second["answers"] == ask(api, embedded, good).json()["answers"]
    assert ask(api, embedded, bad).status_code == 404


def test_a_malformed_query_is_refused(api, embedded):
    assert "paths or queries" in api.post(f"{embedded}/query", json={}).json()["error"]["message"]
    assert ask(api, embedded, path("ann1")).status_code == 422
    assert ask(api, embedded, path("ann1", *["sibling_of"] * 9)).status_code == 422
    longest = {"paths": [path("ann1", *["sibling_of"] * 8)]}
    assert api.post(f"{embedded}/query", json={"queries": [longest] * 513}).status_code == 413
