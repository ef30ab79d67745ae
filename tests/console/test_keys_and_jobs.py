"""On a gateway with keys and no worker, whose jobs stay queued."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.acts import button, saved
from tests.support.processes import Redis, Server

GRAPH = "head,relation,tail\na,r,b\n"


@pytest.fixture(scope="module")
def server(needs_redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with (
        Redis(folder / "redis.log") as redis,
        Server(folder / "server.log", redis=redis.url, api_keys="red:sécret,red:viewer:ro") as server,
    ):
        yield server.wait_until_ready()


@pytest.fixture
def red(server):
    with server.client() as client:
        client.headers = {b"Authorization": "Bearer sécret".encode()}
        client.put("/kg/private", content=GRAPH).raise_for_status()
        yield client


def enter(page, key):
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def test_only_the_pages_load_without_a_key(server, red):
    with server.client() as stranger:
        for path in ("/", "/docs", "/console/main.js"):
            assert "default-src 'none'" in stranger.get(path).headers["content-security-policy"]
        for path in ("/console/..%2Fapp.py", "/console/..%2Fkg", "/console/", "/console/%00"):
            assert stranger.get(path).status_code == 404
        for route in ("map", "relations", "questions?entity=a"):
            assert stranger.get(f"/kg/private/{route}").status_code == 401


def test_the_key_is_asked_for_used_and_never_shown(page, red):
    page.goto("/#/graphs/private/data")
    enter(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    enter(page, "sécret")
    expect(page.locator("h1")).to_have_text("private")
    page.reload()
    expect(page.locator(".curl").first).to_contain_text('-H "Authorization: Bearer $KGSERVE_KEY"')
    assert "cret" not in page.content() + page.url
    assert saved(page, "CSV").splitlines()[-1] == b"a,r,b"

    page.get_by_role("button", name="Forget key").click()
    enter(page, "viewer")
    expect(page.get_by_text("red · read-only")).to_be_visible()
    job = red.post("/kg/private/embed?wait=0").headers["location"]
    reading = {"Copy", "TSV", "CSV", "Parquet", "N-Triples"}
    for path in ("/graphs/private/data", "/", "/align", "/transfer", job):
        page.goto(f"/#{path}")
        page.reload()
        expect(page.locator("h1")).to_be_visible()
        assert set(page.locator("main button").all_inner_texts()) <= reading
        assert page.locator(".drop").count() == 0
    red.delete(job)


def test_a_job_is_found_again_and_cancelled_or_shows_why_it_failed(page, red):
    page.goto("/#/graphs/private/data")
    enter(page, "sécret")
    page.get_by_role("button", name="Embed").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    page.goto("/#/graphs/private/map")
    page.reload()
    page.get_by_role("button", name="Cancel job").click()
    expect(page.get_by_text("The job was cancelled")).to_be_visible()

    job = red.post("/kg/private/embed?wait=0").headers["location"]
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name="Embed private").first.click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    red.delete("/kg/private")
    expect(page.get_by_role("alert")).to_have_text(red.get(job).json()["error"]["message"])


def test_the_transfer_form_survives_a_reload_and_sends_what_its_curl_call_says(page, red):
    for id in ("mature", "same"):
        red.put(f"/kg/{id}", content=GRAPH)
    page.goto("/#/transfer")
    enter(page, "sécret")
    page.get_by_role("button", name="Run transfer").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose one target")
    for id, part in {"private": "Target", "mature": "Source", "same": "Alignment"}.items():
        page.get_by_label(f"Part of {id}").select_option(part)
    page.get_by_label("Its tails are in").select_option("mature")
    page.get_by_label("Maturity").fill("0.4")
    page.reload()
    shown = json.loads(page.locator(".curl code").inner_text().split("'")[1])
    with page.expect_response("**/transfer?*") as reply:
        page.get_by_role("button", name="Run transfer").click()
    alignments = [{"graph": "same", "tail_in": "mature"}]
    assert shown == {"target": "private", "sources": ["mature"], "alignments": alignments, "maturity": 0.4}
    assert (reply.value.request.post_data_json, reply.value.status) == (shown, 202)


def test_a_transfer_whose_reply_is_lost_runs_once(page, red):
    for id in ("young", "old"):
        red.put(f"/kg/{id}", content=GRAPH)

    def lose(route):
        route.fetch()
        route.abort()

    page.route("**/transfer?wait=0", lose, times=1)
    page.goto("/#/transfer?role:young=target&role:old=source&output=grown&maturity=0.4")
    enter(page, "sécret")
    button(page, "Run transfer").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Run transfer").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    assert red.get("/jobs?graph=young&kind=transfer").json()["total"] == 1


def test_the_list_tells_jobs_apart_and_outlives_a_failed_refresh(page, red):
    job = red.post("/kg/private/embed?wait=0", json={"epochs": 7}).headers["location"]
    version = red.get("/kg/private").json()["version"]
    page.clock.install()
    page.goto("/#/jobs")
    enter(page, "sécret")
    row = page.locator("tbody tr").first
    expect(row).to_contain_text(f"private (version {version})epochs: 7Queued")
    page.route("**/jobs?*", lambda route: route.abort(), times=1)
    page.clock.fast_forward(2000)
    expect(page.get_by_role("alert")).to_contain_text("trying again")
    red.delete(job)
    page.clock.fast_forward(2000)
    expect(row).to_contain_text("Cancelled")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_cancelled_transfer_takes_its_uploads_along_and_no_stored_graph(red):
    uploads = [("sources", (name, GRAPH)) for name in ("one.csv", "two.csv")]
    job = red.post("/transfer?wait=0", data={"target": "private"}, files=uploads).json()
    red.patch(f"/kg/{job['graphs'][2]}", json={"add": [["my", "own", "work"]]})
    assert red.delete(f"/jobs/{job['id']}").json()["status"] == "cancelled"
    assert [red.get(f"/kg/{id}").status_code for id in job["graphs"]] == [200, 404, 200]
