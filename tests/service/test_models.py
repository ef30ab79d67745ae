import pickle


def test_a_trained_model_can_be_used_moved_and_deleted(api, upload, run_job):
    source, first, second = upload().removeprefix("/kg/"), upload(), upload()
    card = run_job("/models", id="kin", sources=[source], steps=5)["result"]
    assert (card["id"], card["sources"]) == ("kin", [source])
    assert api.get("/models/kin").json() == card
    assert api.post("/models", json={"id": "kin", "sources": [source]}).status_code == 409

    weights = api.get("/models/kin/weights").content
    assert api.put("/models/kin-copy/weights", content=weights).status_code == 201
    for path, model in ((first, "kin"), (second, "kin-copy")):
        result = run_job(f"{path}/embed", model=model, epochs=0)["result"]
        assert (result["model"], result["relation_coverage"]) == (model, 1)
    assert (
        api.get(f"{first}/embeddings").json()["vectors"] == api.get(f"{second}/embeddings").json()["vectors"]
    )

    assert api.delete("/models/kin").status_code == 409
    assert api.put("/models/kin/weights", content=weights).status_code == 409
    api.delete(first)
    assert api.delete("/models/kin").status_code == 204
    assert api.get("/models/kin").status_code == 404


def test_what_embed_trained_is_a_model_while_something_uses_it(api, upload, run_job):
    first, second = upload(), upload()
    trained = run_job(f"{first}/embed")["result"]
    borrowed = run_job(f"{second}/embed", model=trained["model"], epochs=0)["result"]
    assert borrowed["space"] == api.get(f"/models/{trained['model']}").json()["space"] != trained["space"]
    api.delete(first)
    assert api.get(f"/models/{trained['model']}").json()["origin"] == "embed"
    api.delete(second)
    assert api.get(f"/models/{trained['model']}").status_code == 404


def test_bundled_models_are_listed_and_read_only(api):
    bundled = [model["id"] for model in api.get("/models").json()["models"] if model["origin"] == "bundled"]
    assert "general" in bundled
    weights = api.get("/models/general/weights").content
    assert api.put("/models/general/weights", content=weights).status_code == 409
    assert api.delete("/models/general").status_code == 409


def test_only_safetensors_are_taken(api):
    assert api.put("/models/pickled/weights", content=pickle.dumps({"weights": [1.0]})).status_code == 422
    assert api.get("/models/pickled").status_code == 404
