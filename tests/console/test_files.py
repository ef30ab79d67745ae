"""Files on their way in and out."""

import io

import xlsxwriter
from playwright.sync_api import expect

from tests.console.acts import address_of, button, choose, figure, files, saved
from tests.support.processes import as_tsv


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
    expect(page.locator(".triples td")).to_have_text(["a", "r", "b", "b", "r", "c"])

    choose(page, "Choose a table of labels", "labels.csv", "name,label\na,Ada\nz,Zoe")
    expect(page.locator(".note")).to_contain_text(
        "1 entity and 0 relations (label: 2). The graph lacks 1 name"
    )
    expect(page.locator(".triples td").first).to_have_text("Ada")

    button(page, "Delete this graph").click()
    button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Graphs")
    assert api.get("/kg/Deja-vu").status_code == 404


def test_ambiguous_and_misread_columns_can_be_fixed(page):
    page.goto("/")
    choose(page, "Drop files", "wide.csv", "part,maker,verb,place\nrim,mill,comes_from,Lyon")
    expect(page.get_by_role("alert")).to_have_text(
        "It is not evident which columns are head and tail. Choose the columns below."
    )
    expect(page.locator(".preview tr").last.locator("td")).to_have_text(["rim", "mill", "comes_from", "Lyon"])
    for role, column in {"Head": "1", "Relation": "3", "Tail": "2"}.items():
        page.get_by_label(f"{role} column").select_option(column)
    page.get_by_label("First row").select_option("Names the columns")
    button(page, "Read the file").click()
    expect(page.locator(".triples td")).to_have_text(["rim", "comes_from", "mill"])

    page.get_by_text("Fix the columns").click()
    page.get_by_label("Tail column").select_option("4")
    button(page, "Replace the triples").click()
    expect(page.locator(".triples td")).to_have_text(["rim", "comes_from", "Lyon"])

    page.get_by_text("Fix the columns").click()
    expect(page.get_by_label("Tail column")).to_have_value("4")
    choose(page, "Choose the graph's file", "next.csv", "head,relation,tail,note\nhub,made_by,forge,new")
    expect(page.get_by_role("dialog")).to_contain_text("would give way to those of next.csv")
    button(page, "Replace").click()
    expect(page.locator(".triples td")).to_have_text(["hub", "made_by", "forge"])


def test_a_graph_is_replaced_only_on_request(page, api):
    def heads(id):
        return [head for head, _, _ in api.get(f"/kg/{id}/triples").json()["triples"]]

    def offer_file():
        page.goto("/#/")
        choose(page, "Drop files", "taken.tsv", as_tsv([("new", "r", "b")]))
        expect(page.get_by_role("dialog")).to_be_visible()

    api.put("/kg/taken", content=as_tsv([("old", "r", "b")]), params={"symmetric": "r"})
    offer_file()
    button(page, "Keep both").click()
    expect(page.locator("h1")).to_have_text("taken-2")
    assert (heads("taken"), heads("taken-2")) == (["old"], ["new"])

    offer_file()
    api.put("/kg/taken", content=as_tsv([("meanwhile", "r", "b")]), params={"symmetric": "r"})
    button(page, "Replace").click()
    expect(page.get_by_role("alert")).to_contain_text("changed or replaced elsewhere")
    button(page, "Read the file").click()
    button(page, "Replace").click()
    expect(page.locator("h1")).to_have_text("taken")
    assert api.get("/kg/taken/triples?entity=new").json()["total"] == 1
    assert (api.get("/kg/taken").json()["symmetric"], api.get("/kg/taken-2").json()["symmetric"]) == (
        ["r"],
        [],
    )


def workbook(sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, row in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["head", "relation", "tail"])
            sheet.write_row(1, 0, row)
    return file.getvalue()


def test_several_files_are_all_read_and_each_refusal_names_a_field_that_mends_it(page, api):
    dropped = {
        "windows.csv": "head,relation,tail\nZoë,r,b\n".encode("cp1252"),
        "clean.tsv": as_tsv([("a", "r", "b")]),
        "gaps.csv": "head,relation,tail\na,r,b\nb,r,c\nc,r,\n",
        "book.xlsx": workbook({"spring": ["a", "r", "b"], "autumn": ["x", "r", "y"]}),
    }
    page.goto("/")
    page.get_by_label("Drop files").set_input_files(files(dropped))
    for field, choice in {"Encoding": "cp1252", "Broken rows": "true", "Sheet": "autumn"}.items():
        expect(page.get_by_role("alert")).to_contain_text(f"“{field}”")
        page.get_by_label(field).select_option(choice)
        if field != "Broken rows":
            expect(page.locator(".preview table")).to_contain_text("Zoë" if field == "Encoding" else "xry")
        button(page, "Read the file").click()
    expect(page.locator(".drop strong")).to_contain_text("Drop files")
    heads = [
        [row[0] for row in api.get(f"/kg/{name.split('.')[0]}/triples").json()["triples"]] for name in dropped
    ]
    assert heads == [["Zoë"], ["a"], ["a", "b"], ["x"]]


def test_labels_that_a_file_brings_show_with_the_id_where_they_are_equal(page):
    turtle = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :Q90 :in :Q142 ; rdfs:label "Paris" ; rdfs:comment "The capital" .
        :Q830 :in :Q30 ; rdfs:label "Paris" . :Q142 rdfs:label "France" ."""
    page.goto("/")
    choose(page, "Drop files", "towns.ttl", turtle)
    expect(page.get_by_text("The file brought labels. Labelled 3 entities")).to_be_visible()
    cells = ["Paris (Q830)", "in", "Q30", "Paris (Q90)The capital", "in", "France"]
    expect(page.locator(".triples td")).to_have_text(cells)


def test_a_refused_label_table_has_its_columns_chosen(page, upload):
    page.goto(f"{address_of(upload([('a', 'r', 'b')]))}/data")
    choose(page, "Choose a table of labels", "labels.csv", "a,red,Ada,tall\nb,blue,Bo,short")
    expect(page.get_by_role("alert")).to_have_text(
        "It is not evident which columns are id, label, description, aliases and type. Choose the columns below."
    )
    page.get_by_label("Name column").select_option("1")
    page.get_by_label("Label column").select_option("3")
    button(page, "Read the labels").click()
    expect(page.locator(".triples td")).to_have_text(["Ada", "r", "Bo"])


def test_a_namesake_is_not_deleted(page, api, upload):
    path = upload([("a", "r", "b")])
    page.goto(f"{address_of(path)}/data")
    button(page, "Delete this graph").click()
    api.delete(path)
    api.put(path, content=as_tsv([("another", "r", "graph")]))
    button(page, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "replaced elsewhere in the meantime, so nothing was done"
    )
    assert api.get(path).status_code == 200


def test_a_page_past_the_end_is_the_last_and_csv_is_marked_for_excel(page, upload):
    page.goto(f"{address_of(upload([(f'é{n}', 'r', 'b') for n in range(30)]))}/data?offset=900")
    expect(page.locator(".pager")).to_contain_text("26\N{EN DASH}30 of 30")
    assert page.url.endswith("offset=25")
    assert saved(page, "CSV").decode().startswith("\ufeffhead,relation,tail\né0,r,b")
