import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

SMALL = [("a", "likes", "b"), ("b", "likes", "c"), ("c", "knows", "a")]
CSV = "head,relation,tail\na,likes,b\nb,likes,c\na,likes,b\n"


def triples_of(api, path):
    return {tuple(triple) for triple in api.get(f"{path}/triples").json()["triples"]}


def test_put_creates_and_then_replaces(api):
    created = api.put("/kg/Twice.1", content=CSV)
    assert (created.status_code, created.headers["location"]) == (201, "/kg/Twice.1")
    assert {"version": 1, "entities": 3, "relations": 1, "triples": 2}.items() <= created.json().items()
    assert created.json()["report"]["merged"] == 1

    replaced = api.put(
        "/kg/Twice.1", files={"file": ("graph.csv.gz", gzip.compress(b"head,relation,tail\nx,r,y"))}
    )
    assert (replaced.status_code, replaced.json()["version"]) == (200, 2)
    assert triples_of(api, "/kg/Twice.1") == {("x", "r", "y")}
    assert api.get("/kg/twice.1").status_code == 404
    assert "Twice.1" in [graph["id"] for graph in api.get("/kg?limit=1000").json()["graphs"]]


def test_columns_can_be_chosen(api):
    reply = api.post("/kg?head=to&relation=2&tail=from", content="from,how,to,note\na,likes,b,x\n")
    assert triples_of(api, reply.headers["location"]) == {("b", "likes", "a")}


def test_a_malformed_row_stores_nothing(api):
    reply = api.put("/kg/broken", content="head\trelation\ttail\na\tr\tb\nc\tr\nd\tr\te\n")
    assert reply.status_code == 422
    assert "line 3" in reply.json()["error"]["message"].lower()
    assert api.get("/kg/broken").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "mention"),
    [
        ("PUT", "/kg/.hidden", {"content": CSV}, 422, "not an id"),
        ("PUT", "/kg/a%00b", {"content": CSV}, 422, "not an id"),
        ("PUT", "/kg/x?heda=1", {"content": CSV}, 422, "heda"),
        ("PUT", "/kg/x", {"files": {"graph": CSV}}, 422, "'file'"),
        (
            "PUT",
            "/kg/x",
            {"content": "a", "headers": {"content-type": "multipart/form-data"}},
            422,
            "boundary",
        ),
        ("PATCH", "/kg/x", {"content": "{"}, 422, "not JSON"),
        ("PATCH", "/kg/x", {"json": {"add": [["a", "b"]]}}, 422, "add.0"),
        ("POST", "/kg/x/predict", {"json": {"queries": [], "candidates": [1, 2]}}, 422, "candidates.0"),
        ("PATCH", "/kg/x", {"json": {}}, 404, "'x'"),
        ("GET", "/nowhere", {}, 404, "/docs"),
        ("DELETE", "/kg", {}, 405, "DELETE"),
    ],
)
def test_errors_have_one_shape_and_name_the_cause(api, method, path, options, status, mention):
    reply = api.request(method, path, **options)
    assert reply.status_code == status
    assert set(reply.json()["error"]) == {"code", "message"}
    assert mention in reply.json()["error"]["message"]


@pytest.mark.parametrize("format", ["tsv", "csv", "nt", "parquet"])
def test_an_export_reads_back(api, upload, format):
    exported = api.get(f"{upload(SMALL)}/triples", params={"format": format})
    copy = api.post("/kg", content=exported.content, params={"filename": f"graph.{format}"})
    assert triples_of(api, copy.headers["location"]) == set(SMALL)


def test_triples_are_paged(api, upload):
    page = api.get(f"{upload(SMALL)}/triples?limit=1&offset=1").json()
    assert (page["triples"], page["total"]) == ([["b", "likes", "c"]], 3)


def test_patch_adds_and_removes(api, upload):
    path = upload(SMALL, symmetric="knows")
    changes = {"add": [["c", "likes", "d"]], "remove": [["a", "knows", "c"], ["no", "such", "fact"]]}
    summary = api.patch(path, json=changes).json()
    assert (summary["version"], summary["report"]) == (2, {"added": 1, "removed": 1})
    assert triples_of(api, path) == {*SMALL[:2], ("c", "likes", "d")}
    assert api.patch(path, json=changes).json()["version"] == 2
    assert api.patch(path, json={"remove": list(triples_of(api, path))}).status_code == 422


def test_json_needs_no_content_type(api, upload):
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert api.patch(upload(SMALL), content='{"add": [["x", "y", "z"]]}', headers=form).json()["triples"] == 4


def test_concurrent_patches_all_count(api, upload):
    path, added = upload(SMALL), [(f"n{i}", "likes", "a") for i in range(16)]
    with ThreadPoolExecutor(8) as pool:
        versions = pool.map(lambda triple: api.patch(path, json={"add": [triple]}).json()["version"], added)
    assert sorted(versions) == list(range(2, 18))
    assert triples_of(api, path) == {*SMALL, *added}


def test_if_match_guards_every_write(api, upload):
    path = upload(SMALL)
    old = {"if-match": api.get(path).headers["etag"]}
    assert api.patch(path, json={"add": [["x", "y", "z"]]}, headers=old).status_code == 200
    assert api.patch(path, json={"remove": SMALL}, headers=old).status_code == 412
    assert api.put(path, content=CSV, headers=old).status_code == 412
    assert api.put(f"{path}/labels", content="name,label\na,A", headers=old).status_code == 412
    assert api.delete(path, headers=old).status_code == 412
    assert api.delete(path, headers={"if-match": '"2"'}).status_code == 204
    only_new = {"if-none-match": "*", "idempotency-key": "first"}
    assert [api.put(path, content=CSV, headers=only_new).json()["version"] for _ in range(2)] == [1, 1]
    assert api.put(path, content=CSV, headers={"if-none-match": "*"}).status_code == 412
    assert api.delete(path, headers=old).status_code == 412


def test_a_repeated_post_creates_one_graph(api):
    key = {"idempotency-key": "upload-1"}
    first, again = (api.post("/kg", files={"file": CSV}, headers=key).json() for _ in range(2))
    assert first == again
    assert api.post("/kg", content=CSV + "x,y,z", headers=key).status_code == 422


def test_entities_are_found_by_name_label_and_type(api, upload):
    path = upload([("d1", "treats", "flu"), ("d2", "treats", "d10")])
    table = "name,label,type\nd1,Baby aspirin,Drug\nd2,Aspirin,Drug\nflu,Influenza,Disease\ngone,Gone,Drug"
    counts = api.put(f"{path}/labels", content=table).json()
    assert (counts["entities"], counts["relations"], counts["unknown"]) == (3, 0, 1)
    assert counts["types"] == {"Disease": 1, "Drug": 2}

    def found(**params):
        return [row["entity"] for row in api.get(f"{path}/entities", params=params).json()["entities"]]

    assert found(q="ASPIRIN") == ["d2", "d1"]
    assert found(q="d1") == ["d1", "d10"]
    assert found(q="d1", type="Drug") == ["d1"]
    assert found(q=".*") == []
    assert api.get(f"{path}/entities?q=flu").json()["entities"] == [
        {"entity": "flu", "label": "Influenza", "types": ["Disease"], "description": None}
    ]
    assert "'Drug'" in api.get(f"{path}/entities?type=drug").json()["error"]["message"]
    assert api.put(f"{path}/labels", content="name,label\nother,Other").status_code == 422
