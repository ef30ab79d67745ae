import pytest

from kgserve.client import Client
from tests.support.processes import as_tsv
from tests.support.transfer_sample import company, disguised, f1, young

# Both graphs count their entities from 0, so every pair is ambiguous without its graphs.
(FIRST, OWN), (SECOND, THEIRS) = (disguised(company(people=80)[0], seed, prefix="") for seed in (1, 2))
TRUE = [(OWN[name], "same_as", THEIRS[name]) for name in OWN]


@pytest.fixture(scope="module")
def graphs(upload):
    return [upload(triples).removeprefix("/kg/") for triples in (FIRST, SECOND)]


def scoped(id, graphs):
    return [{"graph": id, "head_in": graphs[0], "tail_in": graphs[1]}]


@pytest.fixture(scope="module")
def job(run_job, upload, graphs):
    return run_job("/align", graphs=graphs, alignments=scoped(upload(TRUE[::4]).removeprefix("/kg/"), graphs))


def stored(api, job):
    return list(map(tuple, api.get(f"/kg/{job['result']['output']}/triples").json()["triples"]))


def test_the_pairs_are_stored_and_listed_with_evidence(api, job):
    assert f1(stored(api, job), TRUE) > 0.95
    links = api.get(f"/jobs/{job['id']}/links").json()["links"]
    assert len(links) == job["result"]["pairs"] == len(stored(api, job))
    assert all(link["probability"] >= 0.5 and link["explanation"] for link in links)


def test_the_output_can_be_handed_back_as_it_is(run_job, job, graphs):
    again = run_job("/align", graphs=graphs[::-1], alignments=[job["result"]["output"]])
    assert again["result"]["given"] == job["result"]["pairs"]


def test_sssom_can_be_corrected_and_handed_back(api, run_job, job, graphs):
    text = api.get(f"/jobs/{job['id']}/links?format=sssom").text
    head, *_, tail = next(line for line in text.splitlines() if "skos:exactMatch" in line).split("\t")[:5]
    corrected = text.replace("skos:exactMatch\t", "skos:exactMatch\tNot", 1)
    api.put("/kg/corrected-pairs", content=corrected).raise_for_status()
    again = run_job("/align", graphs=graphs, alignments=scoped("corrected-pairs", graphs))
    assert set(stored(api, job)) - set(stored(api, again)) == {(head, "same_as", tail)}


def test_the_client_sends_files_and_saves_sssom(api, tmp_path):
    (tmp_path / "a.tsv").write_text(as_tsv(young(FIRST, 0.5)))
    with Client(str(api.base_url)) as client:
        done = client.align(tmp_path / "a.tsv", FIRST)
        assert done.pairs == done.equal_names == len(client.links(done.job)) > 90
        assert (
            "semapv:LexicalMatching" in client.save_links(done.job, tmp_path / "pairs.sssom.tsv").read_text()
        )


def test_a_transfer_takes_the_output_and_keeps_no_vectors_unasked(api, run_job, job, graphs):
    done = run_job("/transfer", target=graphs[0], sources=graphs[1:], alignments=[job["result"]["output"]])
    assert done["result"]["sources"][0]["aligned"] == job["result"]["pairs"]
    assert "vectors=true" in api.get(f"/jobs/{done['id']}/vectors").json()["error"]["message"]
    assert api.get(f"/jobs/{done['id']}/links?format=sssom").status_code == 422


def test_no_pairs_make_no_graph(run_job, graphs):
    result = run_job("/align", graphs=graphs)["result"]
    assert (result["output"], result["pairs"], result["links"]) == (None, 0, [])
    assert "No pair was found" in result["note"]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"graphs": ["one"]}, 422, "graphs"),
        ({"graphs": ["one", "one"]}, 422, "itself"),
        ({"graphs": ["nowhere", "else"]}, 404, "nowhere"),
        ({"min_probability": 2}, 422, "min_probability"),
    ],
)
def test_bad_requests_name_the_cause(api, graphs, change, status, cause):
    reply = api.post("/align", json={"graphs": graphs} | change)
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True)
