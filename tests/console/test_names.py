"""Names that look like markup or shell stay text, on the page and in its curl calls."""

import json
import os
import subprocess

from playwright.sync_api import expect

from tests.console.acts import address_of
from tests.support.processes import as_tsv

ODD = """<img src=x onerror=alert(1)><b>'$(touch made)`touch made` & "#?=%41+[1]{a,b}\\ é """


def run(curl, folder):
    env = {"PATH": os.environ["PATH"]}
    done = subprocess.run(
        ["sh", "-c", curl.inner_text()], cwd=folder, env=env, capture_output=True, check=True
    )
    assert not (folder / "made").exists()
    return json.loads(done.stdout)


def test_odd_entities_and_relations(page, upload, run_job, family_facts, tmp_path):
    path = upload([[ODD + name for name in triple] for triple in family_facts])
    run_job(f"{path}/embed", model="general", epochs=0)
    page.goto(f"{address_of(path)}/predict")
    page.get_by_role("combobox").fill(f"{ODD}elder0")
    page.get_by_role("option", name=f"{ODD}elder0").click()
    page.get_by_role("combobox", name="Another relation").fill(f"{ODD}grand")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "grandparent_of" in url)
    page.reload()
    expect(page.locator(".links .what").first).to_have_text(f"{ODD}ann0")
    assert run(page.locator(".curl code"), tmp_path)["predictions"][0]["tail"] == f"{ODD}ann0"

    for tab, place in {
        "Predict": ".evidence",
        "Ask": ".empty",
        "Quality": "table >> nth=1",
        "Map": ".legend",
        "Data": "tbody",
    }.items():
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(place)).to_contain_text(ODD)
        assert page.locator("main img, .name b").count() == 0


def test_an_odd_file_name(page, tmp_path):
    file = tmp_path / f"-{ODD}.tsv"
    file.write_text(as_tsv([("a", "r", "b")]))
    page.goto("/")
    page.get_by_label("Drop files").set_input_files(file)
    curl = page.locator(".card", has_text="What was read").locator(".curl code")
    assert run(curl, tmp_path)["version"] == 2
