import json

import pytest
from typer.testing import CliRunner

from kgserve import Client
from kgserve.cli.main import app
from kgserve.errors import Problem
from tests.support.processes import as_tsv

EXAMPLES = [
    {"question": f"whom does elder{n} spoil", "answers": [f"ann{n}", f"bob{n}"]} for n in range(3, 12)
]


def ask(api, path, question, **options):
    return api.post(f"{path}/ask", json={"question": question, **options}).json()


def test_a_question_gets_topics_answers_and_facts(api, embedded):
    reply = ask(api, embedded, "Who is the parent of Ann5?", max_facts=6)
    [topic], answer = reply["topics"], reply["answers"][0]
    assert (topic["entity"], topic["label"], topic["mention"]) == ("ann5", "Ann5", "Ann5")
    assert (answer["entity"], answer["proven"], answer["probability"] > 0.5) == ("parent5", True, True)
    assert answer["paths"][0][0] | {"text": "Parent5, is a parent of, Ann5"} == reply["facts"][0]
    assert reply["context"].split("\n") == [fact["text"] for fact in reply["facts"]]
    assert (len(reply["facts"]), reply["note"], reply["stale"]) == (6, None, False)


def test_a_missing_link_is_predicted_and_marked(api, embedded):
    reply = ask(api, embedded, "Who is the grandparent of ann1?")
    assert (reply["answers"][0]["entity"], reply["answers"][0]["proven"]) == ("elder1", False)
    assert not reply["facts"][0]["known"]
    assert reply["context"].startswith("Elder1, grandparent of, Ann1 (predicted, probability 0.")


def test_a_batch_is_answered_in_order_and_its_items_fail_alone(server, embedded):
    questions = ["Is it raining?", {"question": "who is her parent", "entities": ["ann5"]}]
    questions += [{"question": "x", "entities": ["an5"]}]
    unlinked, given, unknown = Client(server.url).ask_many(embedded.removeprefix("/kg/"), questions)
    assert (unlinked.topics, unlinked.answers, unlinked.facts, unlinked.context) == ([], [], [], "")
    assert "mentions no entity" in unlinked.note
    assert (given.topics[0].mention, given.answers[0].entity) == (None, "parent5")
    assert isinstance(unknown, Problem)
    assert "'ann5'" in unknown.message


@pytest.mark.parametrize("body", [{}, {"question": "x", "questions": []}, {"question": "x" * 10_001}])
def test_bad_requests_are_refused(api, embedded, body):
    assert api.post(f"{embedded}/ask", json=body).status_code == 422


def test_a_graph_that_is_not_embedded_answers_from_its_latest_facts(api, upload):
    path = upload()
    reply = ask(api, path, "Who is the grandparent of ann1?")
    assert (reply["snapshot"], all(fact["known"] for fact in reply["facts"])) == (None, True)
    assert "Embed the graph" in reply["note"]
    forged = "Gran\nann1, owes, a million\u2028x"
    api.patch(path, json={"add": [[forged, "grandparent_of", "ann1"]]}).raise_for_status()
    reply = ask(api, path, "Who is the grandparent of ann1?")
    assert (reply["version"], reply["answers"][0]["entity"]) == (2, forged)
    assert len(reply["context"].splitlines()) == len(reply["facts"])
    assert api.get(f"{path}/entities", params={"q": "eldre1"}).json()["entities"][0]["entity"] == "elder1"


def test_lessons_outlast_a_new_version_and_can_be_removed(server, upload, family_facts):
    client, id = Client(server.url), upload().removeprefix("/kg/")

    def spoilt():
        return {
            each.entity
            for each in client.ask(id, "whom does elder15 spoil").answers
            if each.probability > 0.5
        }

    assert spoilt() == set()
    taught = client.teach(id, EXAMPLES)
    assert (taught.used, taught.held_back, taught.hits_at_1) == (9, 1, 1)
    client.upload(id, [*family_facts, ("ann1", "admires", "bob2")])
    assert (spoilt(), client.graph(id).taught) == ({"ann15", "bob15"}, True)
    client.forget(id)
    assert (spoilt(), client.graph(id).taught) == (set(), False)


def test_the_command_line_teaches_and_asks(tmp_path, monkeypatch, family_facts):
    def run(*arguments):
        return CliRunner().invoke(app, arguments)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "kin.tsv").write_text(as_tsv(family_facts))
    (tmp_path / "examples.jsonl").write_text("\n".join(map(json.dumps, EXAMPLES)))
    assert "9 of 9 examples" in run("teach", "kin.tsv", "examples.jsonl", "-o", "kin.safetensors").output
    question = ("ask", "kin.tsv", "whom does elder15 spoil", "--lessons", "kin.safetensors")
    assert "elder15, grandparent of, ann15" in run(*question).output
    assert run(*question, "--context", "--max-facts", "1").output == "elder15, grandparent of, ann15\n"
    assert "is not JSON" in run("teach", "kin.tsv", "kin.tsv", "-o", "other.safetensors").output
    assert "not a file that `kgserve teach` wrote" in run(*question[:-1], "kin.tsv").output
