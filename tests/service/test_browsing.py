def test_relations_are_found_by_name_or_label(api, embedded):
    reply = api.get(f"{embedded}/relations", params={"q": "PARENT", "limit": 1}).json()
    assert (reply["relations"], reply["total"]) == ([{"relation": "parent_of", "label": "is a parent of"}], 2)


def test_questions_start_with_what_an_entity_lacks(api, embedded):
    reply = api.get(f"{embedded}/questions?entity=ann0").json()
    questions = {(each["relation"], each["asks"]): each for each in reply["questions"]}
    assert (reply["label"], reply["types"]) == ("Ann0", ["Person"])
    assert reply["questions"][0]["stated"] == questions["grandparent_of", "head"]["stated"] == 0
    assert [each["entity"] for each in questions["parent_of", "head"]["examples"]] == ["parent0"]
    assert ("lives_in", "head") not in questions
