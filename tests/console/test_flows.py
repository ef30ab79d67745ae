"""What a person does, from the sample to a reviewed transfer."""

import csv
import re

from playwright.sync_api import expect

from tests.console.acts import address_of, button, figure, saved


def test_the_sample_gives_a_prediction_with_evidence_and_its_quality(page, api):
    page.goto("/")
    button(page, "Try a sample").click()
    expect(page.locator(".links .what").first).to_have_text("Italy")
    best = api.get("/kg/sample-bikes/predict?head=touring+saddle&relation=origin&explain=true")
    link = best.json()["predictions"][0]
    shown = float(page.locator(".links .bar").first.inner_text().strip(">%"))
    assert abs(shown - 100 * link["probability"]) < 0.11
    paths = [each["path"] for each in link["explanation"]]
    assert set(page.locator(".evidence .name").all_text_contents()) == {
        "origin",
        *(name for path in paths for triple in path for name in triple),
    }

    page.get_by_role("link", name="Quality").click()
    quality = api.get("/kg/sample-bikes/snapshots").json()["snapshots"][0]["quality"]
    expect(figure(page, "Mean reciprocal rank")).to_have_text(f"{quality['best']['mrr']:.3f}")
    expect(page.get_by_role("cell", name="has_part")).to_be_visible()


def test_a_transfer_is_reviewed_by_source_and_downloaded(page, api):
    page.goto("/#/transfer")
    button(page, "Try a sample").click()
    expect(page.get_by_role("heading", name="Additions")).to_be_visible()
    result = api.get(page.url.split("#")[1]).json()["result"]
    expect(figure(page, "Facts added")).to_have_text(str(result["added"]))

    source = result["sources"][1]
    assert 20 < source["added"] < result["added"]
    page.get_by_role("link", name=source["id"]).click()
    expect(page.locator(".pager")).to_contain_text(f"of {source['added']}")
    expect(page.locator(".rules")).to_contain_text(f"in {source['id']}")
    rows = list(csv.DictReader(saved(page, "CSV").decode("utf-8-sig").splitlines()))
    assert (len(rows), next(iter(rows[0]))) == (source["added"], "rank")

    page.get_by_role("link", name="Open the completed graph").click()
    expect(page.locator("h1")).to_have_text(result["output"])

    # Another graph takes the name of the result.
    page.go_back()
    expect(button(page, "Completed graph")).to_be_visible()
    api.delete(f"/kg/{result['output']}")
    api.put(f"/kg/{result['output']}", content="head,relation,tail\nanother,r,graph")
    button(page, "Completed graph").click()
    expect(page.get_by_role("alert")).to_contain_text("replaced elsewhere")
    page.reload()
    expect(page.locator(".note")).to_contain_text(f"{result['output']} is gone")
    expect(page.get_by_text("completed graph")).to_have_count(0)


def test_a_point_of_the_map_is_chosen_by_mouse(page, graph):
    page.goto(f"{graph}/map")
    tip = page.locator(".tip")
    # The keyboard's cursor shows where the first point lies.
    page.locator("canvas").press("ArrowUp")
    label, (x, y) = (
        tip.inner_text(),
        map(float, re.findall(r"(?:left|top): ([\d.]+)", tip.get_attribute("style"))),
    )
    page.locator("canvas").blur()
    expect(tip).to_be_empty()
    page.locator("canvas").hover(position={"x": x, "y": y})
    expect(tip).to_have_text(label)
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.get_by_role("heading", name=label)).to_be_visible()
    expect(page.locator(".menu a")).to_have_count(10)
    page.get_by_role("link", name="Predict", exact=True).click()
    expect(page.locator(".question")).to_contain_text(label)


def test_a_question_shows_its_topic_answers_and_facts(page, api, embedded, graph):
    question = "Where do the children that parent3 is a parent of live?"
    asked = api.post(f"{embedded}/ask", json={"question": question}).json()
    page.goto(f"{graph}/ask")
    page.get_by_label("Ask a question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".topics")).to_contain_text("Parent3 from “parent3”")
    expect(page.locator(".links .what")).to_have_text([each["label"] for each in asked["answers"]])
    drawn = page.locator(".card", has_text="As text for a prompt").locator(".tree li .chip")
    expect(drawn).to_have_count(len(asked["facts"]))

    page.get_by_role("combobox", name="Choose the topic").fill("parent7")
    page.keyboard.press("Enter")
    expect(page.locator(".topics")).to_contain_text("Parent7 your choice")
    page.goto(f"{graph}/ask?q=Who is elder0 the grandparent of?")
    expect(page.locator(".links summary", has_text="Bob0")).to_contain_text("Stated facts")
    page.goto(f"{graph}/ask?q=xyzzy")
    expect(page.locator(".note")).to_contain_text("or choose the topic yourself")


def test_a_changed_graph_is_searched_as_embedded_and_keeps_the_question(page, api, upload, run_job):
    path = upload()
    run_job(f"{path}/embed")
    api.patch(path, json={"add": [["newcomer", "lives_in", "town0"]]})
    page.goto(f"{address_of(path)}/map?entity=newcomer")
    expect(page.locator("canvas")).to_be_visible()
    page.goto(f"{address_of(path)}/predict?entity=town0&relation=lives_in")
    expect(page.locator(".question")).to_have_text("? lives_in town0")
    page.get_by_role("combobox", name="Search entities").fill("newcomer")
    expect(page.locator(".popup").first).to_contain_text("Nothing matches in the version")
    page.keyboard.press("Escape")
    button(page, "Embed again").click()
    expect(page.locator(".stated")).to_contain_text("newcomer")
    expect(page.locator(".question")).to_have_text("? lives_in town0")

    page.get_by_role("link", name="Quality").click()
    expect(page.locator(".note")).to_contain_text("measured on version 1")


def test_every_answer_and_stated_fact_can_be_reached(page, api, embedded, graph):
    page.goto(f"{graph}/predict?entity=ann0&relation=sibling_of")
    page.get_by_role("link", name="Show more answers").click()
    expect(page.locator(".links > li")).to_have_count(20)

    towns = {n: api.get(f"{embedded}/triples?entity=town{n}").json()["total"] for n in range(8)}
    largest = max(towns, key=towns.get)
    page.goto(f"{graph}/predict?entity=town{largest}")
    page.get_by_role("link", name=f"and {towns[largest] - 12} more").click()
    expect(page.locator("tbody tr")).to_have_count(towns[largest])


def test_quality_lists_every_relation_marks_the_thin_ones_and_sorts(page, api, upload, run_job, family_facts):
    path = upload([*family_facts, ("town0", "P190", "town1")])
    api.put(f"{path}/labels", content="name,label\nP190,twinned with")
    run_job(f"{path}/embed", model="general", epochs=0)
    relations = api.get(f"{path}/quality").json()["relations"]
    thin = sum(0 < (each["metrics"] or {}).get("questions", 0) < 25 for each in relations)
    page.goto(f"{address_of(path)}/quality")
    rows = page.locator(".card", has_text="By relation").locator("tbody tr")
    expect(rows).to_have_count(5)
    expect(rows.last).to_contain_text("twinned withNot measured")
    assert rows.get_by_text("Too few questions").count() == thin > 0
    for first in ("grandparent_of", "twinned with"):
        page.get_by_role("link", name="Relation").click()
        expect(rows.first).to_contain_text(first)
