"""Remakes docs/console.png: `python -m tests.console.screenshot`."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.processes import Server

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "server.log") as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 860})
        page.goto(server.wait_until_ready().url)
        page.get_by_role("button", name="Try a sample").click()
        page.locator(".evidence").wait_for(timeout=300_000)
        page.mouse.move(0, 0)
        page.screenshot(path=Path(__file__).parents[2] / "docs/console.png")
