"""What a person does, from a file to a reviewed transfer."""

import csv
import re

from playwright.sync_api import expect

from tests.support.processes import as_tsv


def choose(page, label, name, text):
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def figure(page, caption):
    return page.locator(f"dt:text-is('{caption}') + dd")


def test_a_dropped_file_is_read_labelled_and_deleted(page, api):
    page.goto("/")
    files = page.evaluate_handle(
        """() => {
            const files = new DataTransfer();
            files.items.add(new File(["from,link,to,negated\\na,r,b,\\na,r,b,\\nb,r,c,\\nc,r,a,yes"], "Déjà vu.csv"));
            return files;
        }"""
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    expect(page.locator("h1")).to_have_text("Deja-vu")
    expect(page.locator(".stats dd")).to_have_text(["4", "2", "1", "1"])
    expect(figure(page, "Read as relation")).to_have_text("link")
    expect(page.locator("td")).to_have_text(["a", "r", "b", "b", "r", "c"])

    choose(page, "Choose a table of labels", "labels.csv", "name,label\na,Ada\nz,Zoe")
    expect(page.locator(".note")).to_contain_text("Labelled 1 entity and 0 relations. The graph lacks 1 name")

    button(page, "Delete this graph").click()
    button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Graphs")
    assert api.get("/kg/Deja-vu").status_code == 404


def test_ambiguous_and_misread_columns_can_be_fixed(page):
    page.goto("/")
    choose(page, "Drop a file", "wide.csv", "part,maker,verb,place\nrim,mill,comes_from,Lyon")
    expect(page.get_by_role("alert")).to_contain_text("'part', 'maker', 'verb', 'place'")
    for role, column in {"Head": "1", "Relation": "3", "Tail": "2"}.items():
        page.get_by_label(f"{role} column").fill(column)
    page.get_by_label("First row").select_option("Names the columns")
    button(page, "Read the file").click()
    expect(page.locator("td")).to_have_text(["rim", "comes_from", "mill"])

    page.get_by_text("Fix the columns").click()
    page.get_by_label("Tail column").fill("4")
    button(page, "Replace the triples").click()
    expect(page.locator("td")).to_have_text(["rim", "comes_from", "Lyon"])


def test_a_graph_is_replaced_only_on_request(page, api):
    def heads(id):
        return [head for head, _, _ in api.get(f"/kg/{id}/triples").json()["triples"]]

    def offer_file():
        page.goto("/#/")
        choose(page, "Drop a file", "taken.tsv", as_tsv([("new", "r", "b")]))
        expect(page.get_by_role("dialog")).to_be_visible()

    api.put("/kg/taken", content=as_tsv([("old", "r", "b")]))
    offer_file()
    button(page, "Keep both").click()
    expect(page.locator("h1")).to_have_text("taken-2")
    assert (heads("taken"), heads("taken-2")) == (["old"], ["new"])

    offer_file()
    api.put("/kg/taken", content=as_tsv([("meanwhile", "r", "b")]))
    button(page, "Replace").click()
    expect(page.get_by_role("alert")).to_contain_text("is at version 2")
    button(page, "Read the file").click()
    button(page, "Replace").click()
    expect(page.locator("h1")).to_have_text("taken")
    assert heads("taken") == ["new"]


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
    button(page, "Show each relation").click()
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
    with page.expect_download() as download:
        button(page, "CSV").click()
    with download.value.path().open(newline="") as file:
        assert len(list(csv.DictReader(file))) == source["added"]

    page.get_by_role("link", name="Open the completed graph").click()
    expect(page.locator("h1")).to_have_text(result["output"])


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


def test_the_reference_lists_every_route_with_its_fields(page, api):
    page.goto("/docs")
    paths = api.get("/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    route = page.locator(".route", has_text="/kg/{id}/similar")
    route.locator("summary").first.click()
    route.get_by_text("Fields").click()
    expect(route.get_by_text("The cosine of the two vectors.")).to_be_visible()
    expect(route.locator(".curl")).to_contain_text("/kg/ID/similar?entity=ENTITY")
