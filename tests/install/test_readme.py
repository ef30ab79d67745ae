"""The commands of the README and the tutorial, against a test server."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.comparing import differences
from tests.support.processes import environment

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BLOCKS = FENCED.findall((ROOT / "README.md").read_text())
# Installing is left to check_install.py, and the server is running already.
SETUP = re.compile(r"^(make |git clone |\S*pip install |\S*kgserve serve\b).*", re.MULTILINE)


def aimed_at(server, code):
    code = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{server.port}", code)
    code = code.replace("Client()", f"Client({server.url!r})")
    assert all(str(server.port) in call for call in re.findall(r"Client\(.*", code))
    return code


def shortens(shown, real):
    """Whether `shown` is `real` with parts left out and figures rounded."""
    return all(path[-1] == "length" for path in differences(shown, real, tolerance=0.02))


def objects_in(output):
    for opening in re.finditer(r'\{"', output):
        yield json.JSONDecoder().raw_decode(output, opening.start())[0]


def test_the_commands_run_and_print_what_is_shown(server, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    # With this, curl's exit status tells of an HTTP error.
    (tmp_path / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
    env = environment(CURL_HOME=tmp_path, NO_PROXY="127.0.0.1")
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    interpreters, output = {"sh": ["sh", "-ec"], "python": [sys.executable, "-Pc"]}, ""
    assert {"sh", "json"} <= {language for language, _ in BLOCKS}
    for language, code in BLOCKS:
        if language == "json":
            assert any(shortens(json.loads(code), real) for real in objects_in(output)), output
        elif language in interpreters:
            command = [*interpreters[language], aimed_at(server, SETUP.sub("", code))]
            run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
            assert run.returncode == 0, code + run.stdout + run.stderr
            output += run.stdout


def test_its_make_targets_exist():
    targets = re.findall(r"^make ([\w-]+)", "".join(code for _, code in BLOCKS), re.MULTILINE)
    assert targets
    assert set(targets) <= set(re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split())


def test_the_tutorial_prints_what_it_shows(server):
    blocks = FENCED.findall((ROOT / "docs/tutorial.md").read_text())
    code, shown = (
        "".join(text for language, text in blocks if language == kind) for kind in ("python", "text")
    )

    run = subprocess.run(
        [sys.executable, "-Pc", aimed_at(server, code)],
        cwd=ROOT,
        env=environment(),
        capture_output=True,
        text=True,
    )

    assert run.stdout == shown, run.stderr


def test_links_between_the_pages_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
