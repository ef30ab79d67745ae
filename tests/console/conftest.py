"""Headless Chromium. Every test also checks that its pages raise nothing and ask no other host."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.acts import address_of

PATIENCE_MS = 25_000


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, requests, faults = context.new_page(), [], []
        context.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        # A request that the policy blocks is never made, and shows only here.
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert faults == []
    assert [url for url in requests if not url.startswith(f"{server.url}/")] == []


@pytest.fixture
def graph(embedded):
    """The console's address of the embedded family graph."""
    return address_of(embedded)
