from model.vectors.layout import MAPPED_ENTITIES


def test_a_small_graph_is_mapped_whole(api, embedded, family_facts):
    reply = api.get(f"{embedded}/map").json()
    points = {point["entity"]: point for point in reply["points"]}
    assert len(points) == reply["total"] == api.get(embedded).json()["entities"]
    assert sum(point["facts"] for point in points.values()) == 2 * len(family_facts)
    town = {"label": "Town0", "types": ["Town"], "role": "tail of lives_in"}
    assert town.items() <= points["town0"].items()
    assert api.get(f"{embedded}/map?entity=town0").json() == reply


def test_a_large_graph_shows_its_best_connected_and_the_entity_asked_for(api, upload, run_job):
    path = upload([(f"leaf{i:04}", "in", f"z-hub{i % 50}") for i in range(MAPPED_ENTITIES + 100)])
    assert api.get(f"{path}/map").status_code == 409
    run_job(f"{path}/embed", model="general", epochs=0)
    points = api.get(f"{path}/map").json()["points"]
    assert len(points) == MAPPED_ENTITIES
    assert all(point["entity"].startswith("z-hub") for point in points[:50])

    *same, added = api.get(f"{path}/map?entity=leaf2099").json()["points"]
    (beside,) = (point for point in points if (point["x"], point["y"]) == (added["x"], added["y"]))
    assert (same, added["entity"], beside["role"]) == (points, "leaf2099", "head of in")
