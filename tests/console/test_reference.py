"""The API reference at /docs."""

import json
import os
import subprocess

from playwright.sync_api import expect

from tests.console.acts import button


def test_the_reference_lists_every_route_with_its_fields(page, api):
    page.goto("/docs")
    paths = api.get("/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    route = page.locator(".route", has_text="/kg/{id}/anomalies")
    route.locator("summary").first.click()
    route.locator("dt:has(:text-is('result')) + dd").get_by_text("Fields").click()
    expect(route.get_by_text("The first 100.")).to_be_visible()


def test_every_example_runs_and_each_job_gives_the_result_that_is_described(page, api, tmp_path):
    page.goto("/docs")
    button(page, "Add the samples").click()
    expect(page.get_by_text("The sample graphs are there")).to_be_visible()
    schemas = api.get("/openapi.json").json()["components"]["schemas"].values()
    described = {each["title"]: set(each.get("properties", ())) for each in schemas}
    kinds = set()
    # Deletions come last, as they take away what other examples use.
    for command in sorted(page.locator(".curl code").all_text_contents(), key=lambda text: "DELETE" in text):
        strict = command.replace("curl ", "curl --silent --fail-with-body ")
        done = subprocess.run(
            ["sh", "-c", strict],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0, (command, done.stdout)
        if done.stdout.startswith(b'{"id"') and b'"progress"' in done.stdout:
            job = api.get(f"/jobs/{json.loads(done.stdout)['id']}?wait=300").json()
            assert job["status"] == "succeeded", (command, job)
            assert set(job["result"]) == described[job["kind"]]
            kinds.add(job["kind"])
    assert len(kinds) == 8
