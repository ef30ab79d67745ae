"""The keyboard, history, late replies, errors and narrow windows."""

import re

from playwright.sync_api import expect


def tab_to(page, target, key="Tab"):
    """Press Tab until `target` has the focus, which must then be visible."""
    target.wait_for()
    for _ in range(60):
        page.keyboard.press(key)
        if target.evaluate("element => element.matches(':focus')"):
            assert target.evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
            return
    raise AssertionError(f"Tab does not reach {target}")


def test_everything_from_the_search_to_the_map_works_by_keyboard(page, graph):
    keys = page.keyboard
    page.goto(f"{graph}/predict")
    tab_to(page, page.get_by_role("combobox", name="Search entities"))
    keys.type("elder")
    expect(page.get_by_role("option").first).to_contain_text("Elder0")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Elder1", exact=True)).to_be_visible()

    question = page.get_by_role("link", name="grandparent_of")
    tab_to(page, question)
    keys.press("Enter")
    expect(page).to_have_url(re.compile("relation=grandparent_of"))
    expect(page.locator("main:not([aria-busy]) .links .what").first).to_have_text("Ann1")
    expect(question).to_be_focused()
    second = page.locator(".links details").nth(1)
    tab_to(page, second.locator("summary"))
    keys.press("Enter")
    expect(second.get_by_text("Go to")).to_be_visible()

    tab_to(page, page.get_by_role("link", name="Map"), "Shift+Tab")
    keys.press("Enter")
    tab_to(page, page.locator("canvas"))
    for key in ("ArrowLeft", "ArrowUp", "Enter"):
        keys.press(key)
    chosen = page.locator(".tip").inner_text()
    assert chosen != "Elder1"
    expect(page.get_by_role("heading", name=chosen, exact=True)).to_be_visible()


def test_reload_back_and_forward_keep_the_question(page, graph):
    question = page.locator(".question")
    page.goto(f"{graph}/predict?entity=ann0&relation=lives_in")
    page.get_by_role("link", name="Reverse").click()
    for step, text in [
        (page.reload, "? lives_in Ann0"),
        (page.go_back, "Ann0 lives_in ?"),
        (page.go_forward, "? lives_in Ann0"),
    ]:
        step()
        expect(question).to_have_text(text)


def test_late_replies_do_not_replace_newer_ones(page, graph):
    held = []
    page.route(re.compile(r"(q|head)=ann0"), lambda route: held.append(route))

    def release():
        route = held.pop()
        route.fulfill(response=route.fetch())
        page.evaluate("fetch('health').then(() => new Promise(requestAnimationFrame))")

    with page.expect_request(re.compile("head=ann0")):
        page.goto(f"{graph}/predict?entity=ann0&relation=lives_in")
    page.goto(f"{graph}/predict?entity=bob0&relation=lives_in")
    expect(page.locator(".question")).to_contain_text("Bob0")
    release()
    assert "Bob0" in page.locator(".question").inner_text()

    box = page.get_by_role("combobox", name="Search entities")
    with page.expect_request(re.compile("q=ann0")):
        box.fill("ann0")
    box.fill("elder29")
    expect(page.get_by_role("option")).to_contain_text(["Elder29"])
    release()
    assert "Elder29" in page.get_by_role("option").inner_text()


def test_the_servers_messages_are_shown(page, api, embedded, graph):
    for address, path in [
        (f"{graph}/predict?entity=elder", f"{embedded}/similar?entity=elder"),
        (f"{graph}/map?entity=town", f"{embedded}/similar?entity=town"),
        ("/#/graphs/absent/data", "/kg/absent"),
    ]:
        page.goto(address)
        expect(page.get_by_role("alert")).to_have_text(api.get(path).json()["error"]["message"])


def test_each_view_fits_a_phone_labels_its_fields_and_shows_a_curl_call(page, graph, upload):
    upload()
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    question = "predict?entity=elder0&relation=grandparent_of"
    tabs = [
        f"{graph}/{tab}"
        for tab in (question, "ask?q=Where does ann0 live?", "review", "map", "quality", "data")
    ]
    for address in ["/#/", *tabs, "/#/align", "/#/transfer", "/#/jobs"]:
        page.goto("about:blank")
        page.goto(address)
        expect(page.locator(".curl").first).to_contain_text("curl ")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        if re.search(r"/(predict|ask)\?", address):
            expect(page.locator(".links summary").first).to_be_in_viewport(ratio=1)
        fields = page.locator("input, select, textarea")
        assert fields.evaluate_all("all => all.every(field => field.ariaLabel || field.labels.length)")
