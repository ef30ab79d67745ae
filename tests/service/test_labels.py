import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "kgserve/files/samples/more"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
NUMBERED = [("0", "0", "1"), ("1", "1", "2"), ("2", "0", "3")]
TURTLE = """@prefix : <http://e/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:n0 :fires :n1 ; a :Oven ; rdfs:label "Ofen"@de, "kiln"@en ; rdfs:comment "Says \\"hot\\".\\nVery." ; :built 1979 .
:n1 rdfs:label "bowl" . :fires rdfs:label "bakes" ."""
KILN = {
    "entity": "http://e/n0",
    "label": "kiln",
    "types": ["http://e/Oven"],
    "description": 'Says "hot".\nVery.',
    "aliases": ["Ofen"],
    "attributes": [{"attribute": "http://e/built", "value": "1979", "language": None}],
}


def entities(api, path, **params):
    return {row["entity"]: row for row in api.get(f"{path}/entities", params=params).json()["entities"]}


def stored(api, path):
    return {tuple(line.split("\t")[:4]) for line in api.get(f"{path}/labels").text.splitlines()[1:]}


def put_sample(api, path, name, **options):
    content = (SAMPLES / name).read_bytes()
    return api.put(path, content=content, params={"filename": name, **options}).raise_for_status().json()


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_gives_what_is_expected(name, api, upload):
    case, path = EXPECTED[name], upload(NUMBERED)
    summary = put_sample(api, path, name, **case.get("options", {}))
    if "label_file" in case:
        put_sample(api, f"{path}/labels", case["label_file"])
    report, found = summary["report"], entities(api, path)
    triples = api.get(f"{path}/triples").json()["triples"]

    assert report["rows"] == report["kept"] + report["merged"] + sum(report["set_aside"].values())
    assert sorted(triples) == sorted(case.get("triples", triples))
    assert all(triple in triples for triple in case.get("usual_projection", []))
    assert summary["entities"] == case.get("entities", len(found))
    for question, mentioned in case.get("links", {}).items():
        topics = api.post(f"{path}/ask", json={"question": question}).json()["topics"]
        assert [topic["entity"] for topic in topics] == mentioned
    for key, field in (("labels", "label"), ("types", "types")):
        assert {each: found[each][field] for each in case.get(key, {})} == case.get(key, {})
    assert not any(
        row[0] == "relation" and row[1] in case.get("relation_labels", {}) for row in stored(api, path)
    )


@pytest.mark.parametrize("format", ["nt", "tsv", "csv", "parquet"])
def test_what_a_file_says_of_its_nodes_is_shown_and_exported(format, api, upload):
    path, copy = upload(NUMBERED), upload(NUMBERED)
    summary = api.put(path, content=TURTLE).json()
    assert summary["labelled"]
    assert summary["report"]["labels"]["values"] == {"attribute": 1, "description": 1, "label": 4, "type": 1}
    assert (
        entities(api, path, q="kiln", type="Oven") == entities(api, path, q="ofen") == {"http://e/n0": KILN}
    )

    api.put(copy, content=api.get(f"{path}/triples?format={format}").content).raise_for_status()
    if format != "nt":
        api.put(
            f"{copy}/labels", content=api.get(f"{path}/labels?format={format}").content
        ).raise_for_status()
    assert entities(api, copy) == entities(api, path)
    assert stored(api, copy) == stored(api, path)


def test_a_table_goes_over_the_files_labels_and_both_outlast_a_new_version(api, upload):
    path = upload(NUMBERED)
    api.put(path, content=TURTLE).raise_for_status()
    api.put(f"{path}/labels", content="id,label\nhttp://e/n1,dish").raise_for_status()
    api.put(path, content=api.get(f"{path}/triples?format=tsv").content).raise_for_status()

    found = entities(api, path)
    assert (found["http://e/n0"], found["http://e/n1"]["label"]) == (KILN, "dish")


def test_a_table_replaces_only_its_own_kind(api, upload):
    path = upload(NUMBERED)

    def put(text, **options):
        return api.put(f"{path}/labels", content=text, params=options)

    assert "of=entities" in put("0\tkiln").json()["error"]["message"]
    assert put("0\tkiln", of="entities").json()["relations"] == 0
    assert put("0\tfires\n1\tholds").json()["relations"] == 2
    assert ("entity", "0", "label", "kiln") in stored(api, path)
    reply = put("n,a,b\n3,shed,Keeps tools", id="n", label="a", description="3").json()
    assert reply["columns"] == {"id": "n", "label": "a", "description": "b", "aliases": None, "type": None}
    assert stored(api, path) == {
        ("entity", "3", "label", "shed"),
        ("entity", "3", "description", "Keeps tools"),
        ("relation", "0", "label", "fires"),
        ("relation", "1", "label", "holds"),
    }


def test_triples_are_filtered_by_entity_and_relation(api, upload):
    address = f"{upload(NUMBERED)}/triples"

    page = api.get(f"{address}?entity=1&offset=1").json()
    assert (page["triples"], page["total"]) == ([["1", "1", "2"]], 2)
    assert api.get(f"{address}?entity=2&relation=0&format=csv").text == "head,relation,tail\n2,0,3\n"
    assert api.get(f"{address}?entity=3&relation=1&format=nt").text == ""
    assert api.get(f"{address}?relation=2").status_code == 404


def test_negated_rows_are_no_labels(api, upload):
    path = upload(NUMBERED)
    summary = api.put(path, content="head,relation,tail,negated\na,r,b,\na,r,c,true").json()
    assert (summary["labelled"], summary["report"]["labels"], stored(api, path)) == (False, None, set())
