"""Going through missing links, suspect links and the pairs of an alignment."""

from playwright.sync_api import expect

from tests.console.acts import address_of, button, figure


def test_missing_links_are_added_and_suspect_ones_removed(page, api, upload, run_job, family_facts):
    wrong = ("town0", "lives_in", "ann5")
    path = upload([*family_facts, wrong])
    run_job(f"{path}/embed", model="general", epochs=0)

    def stated():
        return set(map(tuple, api.get(f"{path}/triples").json()["triples"]))

    page.goto(f"{address_of(path)}/review")
    button(page, "Find missing links").click()
    row = page.locator(".links > li", has_text="elder0 grandparent_of ann0")
    row.get_by_label("Add").check()
    button(page, "Add the ticked links").click()
    expect(row.locator(".verdict")).to_have_text("Added")
    assert stated() - set(family_facts) == {wrong, ("elder0", "grandparent_of", "ann0")}

    page.get_by_role("link", name="Suspect").click()
    button(page, "Find suspect links").click()
    row = page.locator(".links > li", has_text=" ".join(wrong))
    expect(row.locator(".reason")).to_contain_text("reversed")
    expect(row.locator(".bar")).not_to_have_text("100%")
    row.get_by_label("Remove").check()
    button(page, "Remove the ticked links").click()
    button(page, "Remove").click()
    expect(row.locator(".verdict")).to_have_text("Removed")
    assert stated() - set(family_facts) == {("elder0", "grandparent_of", "ann0")}


def test_decisions_on_pairs_are_kept_and_bind_the_next_alignment(page, api, upload, family_facts):
    def retold(name):
        return f"{name} jr" if name.startswith("bob") else name

    first, second = (
        upload(facts).removeprefix("/kg/")
        for facts in (family_facts, [map(retold, fact) for fact in family_facts])
    )
    page.goto("/#/align")
    page.get_by_label("First graph").select_option(first)
    page.get_by_label("Second graph").select_option(second)
    button(page, "Find pairs").click()
    rows = page.locator(".links > li")
    expect(rows.first.locator(".evidence")).to_be_visible()
    kept, rejected = (tuple(rows.nth(n).locator(".what .name").all_inner_texts()) for n in (0, 1))
    for row, verdict in [(0, "Different"), (1, "Different"), (0, "Same")]:
        with page.expect_response("**/kg/decisions-*"):
            rows.nth(row).get_by_label(verdict).check()
    page.reload()
    expect(rows.nth(0).get_by_label("Same")).to_be_checked()
    expect(rows.nth(1).get_by_label("Different")).to_be_checked()

    button(page, "Use the pairs in a transfer").click()
    expect(page.get_by_role("alert")).to_contain_text("Align again first")
    button(page, "Align again with my decisions").click()
    expect(figure(page, "Given")).to_have_text("1")
    output = api.get(page.url.split("#")[1]).json()["result"]["output"]
    pairs = set(map(tuple, api.get(f"/kg/{output}/triples").json()["triples"]))
    assert (kept in pairs, rejected in pairs) == (True, False)
    button(page, "Use the pairs in a transfer").click()
    expect(page.get_by_label(f"Part of {output}")).to_have_value("alignment")
    expect(page.get_by_label(f"Part of {first}", exact=True)).to_have_value("target")
