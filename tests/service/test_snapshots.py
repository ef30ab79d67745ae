from tests.support.processes import as_tsv

QUESTION = {"head": "elder0", "relation": "grandparent_of"}


def test_a_growing_graph_keeps_its_space_and_its_older_answers(api, upload, run_job):
    path = upload()
    first = run_job(f"{path}/embed")["result"]
    before = api.get(f"{path}/predict", params=QUESTION).json()
    assert (before["version"], before["snapshot"], before["stale"]) == (1, first["snapshot"], False)

    api.patch(path, json={"add": [["parent0", "parent_of", "cy0"]]})
    assert api.get(f"{path}/predict", params=QUESTION).json() == before | {"stale": True}
    assert api.get(f"{path}/embeddings?entity=cy0").status_code == 404

    second = run_job(f"{path}/embed")["result"]
    assert (second["version"], second["model"], second["space"]) == (2, first["model"], first["space"])
    grown = api.get(f"{path}/embeddings", params={"entity": "cy0", "space": first["space"]}).json()
    assert (grown["snapshot"], grown["stale"]) == (second["snapshot"], False)
    older = api.get(f"{path}/predict", params={**QUESTION, "snapshot": first["snapshot"]}).json()
    assert older == before | {"stale": True}


def test_only_a_pin_keeps_an_old_snapshot(api, upload, run_job):
    path = upload([("a", "r", "b"), ("b", "r", "c")])
    pinned = run_job(f"{path}/embed")["result"]
    assert pinned["quality"]["note"]
    assert api.put(f"{path}/snapshots/{pinned['snapshot']}/pin").json()["pinned"]
    later = [run_job(f"{path}/embed")["result"]["snapshot"] for _ in range(11)]
    listed = [snapshot["snapshot"] for snapshot in api.get(f"{path}/snapshots").json()["snapshots"]]
    assert listed == [*later[:0:-1], pinned["snapshot"]]
    assert api.get(f"{path}/embeddings", params={"snapshot": later[0]}).status_code == 410
    assert api.get(f"{path}/embeddings", params={"snapshot": pinned["snapshot"]}).status_code == 200
    assert not api.delete(f"{path}/snapshots/{pinned['snapshot']}/pin").json()["pinned"]


def test_row_order_and_id_do_not_change_the_vectors(api, upload, run_job, family_facts):
    paths = [upload(facts) for facts in (family_facts, family_facts[::-1])]
    for path in paths:
        run_job(f"{path}/embed")
    first, second = (api.get(f"{path}/embeddings").json() for path in paths)
    assert (first["space"], first["vectors"]) == (second["space"], second["vectors"])


def test_a_symmetric_fact_is_known_both_ways(api, upload, run_job):
    path = upload(symmetric="sibling_of")
    run_job(f"{path}/embed")
    assert api.post(f"{path}/score", json={"triples": [["bob1", "sibling_of", "ann1"]]}).json()["results"][0][
        "known"
    ]


def test_delete_frees_the_space_and_no_cache_outlives_it(api, server, upload, run_job, family_facts):
    def data_files():
        return set((server.log.parent / "kgserve-data").glob("*/*/*/data/*/*"))

    before, path = data_files(), upload()
    run_job(f"{path}/embed")
    assert api.get(f"{path}/predict", params=QUESTION).status_code == 200
    assert data_files() - before
    assert api.delete(path).status_code == 204
    assert not data_files() - before
    assert api.get(f"{path}/predict", params=QUESTION).status_code == 404
    api.put(path, content=as_tsv(family_facts))
    assert api.get(f"{path}/predict", params=QUESTION).status_code == 409


def test_validation_facts_and_described_entities(api, upload, run_job, family_facts):
    examples = [fact for fact in family_facts if fact[1] == "lives_in"][::3]
    path = upload([fact for fact in family_facts if fact not in examples])
    names = sorted({name for head, _, tail in family_facts for name in (head, tail)} | {"newcomer"})
    rows = [f"{name},Known as {''.join(chr(97 + ord(c) % 26) for c in name)}" for name in names]
    api.put(f"{path}/labels", content="\n".join(["id,description", *rows])).raise_for_status()

    result = run_job(f"{path}/embed", validation=upload(examples).removeprefix("/kg/"))["result"]

    assert result["quality"]["hidden_facts"] == len(examples)
    assert api.post(f"{path}/score", json={"triples": examples[:1]}).json()["results"][0]["known"]
    asked = {"head": "newcomer", "relation": "lives_in", "explain": True}
    assert "text_evidence" in api.get(f"{path}/predict", params=asked).json()["predictions"][0]
    for route in ("embeddings", "similar", "questions", "map"):
        assert api.get(f"{path}/{route}", params={"entity": "newcomer"}).status_code == 200, route
    assert api.post(f"{path}/ask", json={"question": "Where does newcomer live?"}).status_code == 200
    assert (
        api.post(f"{path}/subgraphs", json={"items": [{"question_entities": ["newcomer"]}]}).status_code
        == 200
    )
    assert api.post(f"{path}/embed", json={"validation": "nowhere"}).status_code == 404
