def test_a_preview_shows_the_first_rows_and_stores_nothing(api):
    before = api.get("/kg").json()["total"]
    reply = api.post("/preview", content="part;maker;place\n" + "rim;mill;Lyon\n" * 20).json()
    assert reply["rows"] == [["part", "maker", "place"], *[["rim", "mill", "Lyon"]] * 7]
    assert api.get("/kg").json()["total"] == before
    assert api.post("/preview", content=b"\xff\xfa,r,b").status_code == 422


def test_a_lookup_describes_known_names_and_says_which_triples_are_stated(api, upload):
    path = upload([("a", "near", "b"), ("b", "in", "c")], symmetric="near")
    api.put(f"{path}/labels", content="name,label\na,Paris\nb,Paris\nc,France")
    triples = [["b", "near", "a"], ["b", "in", "c"], ["c", "in", "b"], ["z", "in", "c"]]
    reply = api.post(f"{path}/lookup", json={"entities": ["c", "z", "a"], "triples": triples}).json()
    assert [(each["label"], each["shares_label"]) for each in reply["entities"]] == [
        ("France", False),
        ("Paris", True),
    ]
    assert reply["stated"] == [True, True, False, False]


def test_quality_by_relation_is_what_evaluate_reports(api, embedded, run_job):
    relations = api.get(f"{embedded}/quality").json()["relations"]
    measured = {each["relation"]: each["metrics"] for each in relations if each["metrics"]}
    assert measured == run_job(f"{embedded}/evaluate")["result"]["per_relation"]
    assert sum(each["triples"] for each in relations) == api.get(embedded).json()["triples"]


def test_one_relation_in_common_does_not_make_a_country_a_person(api, upload, run_job):
    lands = [f"land{n}" for n in range(6)]
    facts = [(land, "borders", other) for land in lands for other in lands[:3] if other != land]
    facts += [(land, "member_of", "union") for land in lands]
    for n in range(40):
        facts += [
            (f"p{n}", "member_of", "club"),
            (f"p{n}", "works_as", "cook"),
            (f"p{n}", "citizen_of", lands[n % 5]),
        ]
    path = upload(facts)
    run_job(f"{path}/embed", model="general", epochs=0)
    offered = api.get(f"{path}/questions?entity=land5").json()["questions"]
    assert "works_as" not in [each["relation"] for each in offered]
    directions = api.get(f"{path}/questions?entity=land5&relation=citizen_of").json()["questions"]
    assert [each["asks"] for each in directions] == ["head", "tail"]
