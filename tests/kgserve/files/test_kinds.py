"""One small graph, as each kind of tool or author writes it."""

import bz2
import io
import json
import lzma
import tarfile
import zipfile

import networkx as nx
import pandas as pd
import pytest

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files import read_labelled
from kgserve.limits import FileLimits

FACTS = [
    ("kiln", "fires", "glazed bowl"),
    ("kiln", "stands_in", "yard"),
    ("wheel", "shapes", "glazed bowl"),
    ("wheel", "stands_in", "shed"),
    ("shed", "beside", "yard"),
    ("rack", "stands_in", "shed"),
]
NAMES = sorted({name for head, _, tail in FACTS for name in (head, tail)})
NUMBERED = [(str(NAMES.index(head)), relation, str(NAMES.index(tail))) for head, relation, tail in FACTS]
LABELS = {(str(i), "label", name) for i, name in enumerate(NAMES)}
FRAME = pd.DataFrame(FACTS, columns=["head", "relation", "tail"])


def lines(form="{h},{r},{t}", facts=FACTS):
    return "".join(form.format(h=h, r=r, t=t, i=i) + "\n" for i, (h, r, t) in enumerate(facts, 1))


def nodes(make):
    return [make(str(i), name) for i, name in enumerate(NAMES)]


def edges(make):
    return [make(*triple) for triple in NUMBERED]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def read(save):
    def read(content, **options):
        graph, _, labels = read_labelled(save(content), **options)
        said = set() if labels is None else set(labels.select("name", "attribute", "value").rows())
        return set(graph.to_frame().rows()), said

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Subjekt,Prädikat,Objekt\n" + lines(),
        "主語,述語,目的語\n" + lines(),
        "n.name,m.name,type(r)\n" + lines('"""{h}""","""{t}""","""{r}"""'),
        "item,relation,other,from,to\n" + lines("{h},{r},{t},199{i},200{i}"),
        "item,relation,other,start,end\n" + lines("{h},{r},{t},May 200{i},"),
        "source,target,type,label\n" + lines("{h},{t},curated,{r}"),
        lines("{h}\t{r}\t{t}\t0.{i}"),
        lines("{h},{t},{{'relation': '{r}'}}"),
        *(
            f"Sure, here they are:\n\n{lines(form)}\nThat is all.\n"
            for form in [
                "- ({h}, {r}, {t})",
                "{i}) [{h}; {r}; {t}]",
                "* **{h}** | {r} | {t}",
                "{r}('{h}', '{t}').",
            ]
        ),
        lines("Triple {i}: <{h}, {r}, {t}> - from the text"),
        repr(FACTS),
        f"Here:\n```csv\n{lines()}```\nDone.",
        *(FRAME.to_json(orient=orient) for orient in ["split", "index", "columns", "table"]),
        pd.DataFrame(FACTS).sample(frac=1, random_state=1).to_csv(),
        lzma.compress(lines().encode()),
        zipped(
            {"README.md": "Facts", "__MACOSX/._a": "\0", "data/a.csv.bz2": bz2.compress(lines().encode())}
        ),
    ],
    ids=lambda text: repr(text[:30]),
)
def test_the_facts_are_read_exactly(text, triples):
    assert triples(text) == set(FACTS)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Werkzeug,Tätigkeit,Ding\n" + lines(), {}, "looks like a header"),
        ("konu,ilişki,nesne\n" + lines(), {"head": "1", "relation": "2", "tail": "3"}, "looks like a header"),
        ("source,target,type,action\n" + lines("{h},{t},curated,{r}"), {}, "which column is the relation"),
        (lines("see ({h}, {r}, {t}) above"), {}, "in brackets"),
        (lines("({h}, {r}, {t})") + "(kiln, fires\n", {}, "Line 7 .* skip_incomplete"),
        ("\n".join(nx.generate_edgelist(nx.karate_club_graph(), data=["weight"])), {}, "weight"),
        (
            zipped({"train.csv": lines(), "test.csv": lines()}),
            {},
            "'train.csv', 'test.csv' with the option sheet",
        ),
        ('<?xml version="1.0"?><graph/>', {}, "XML, but not"),
    ],
    ids=range(8),
)
def test_what_would_be_misread_is_refused(text, options, cause, triples):
    with pytest.raises(InvalidInput, match=cause):
        triples(text, **options)


def test_numbered_steps_keep_their_numbers(triples):
    steps = [
        ("1. Wedge", "before", "2. Throw"),
        ("2. Throw", "before", "3. Fire"),
        ("3. Fire", "uses", "kiln"),
    ]
    assert triples(lines("{h}\t{r}\t{t}", steps)) == set(steps)


@pytest.mark.parametrize(
    "document",
    [
        {
            "nodes": nodes(lambda i, name: {"group": int(i) % 2, "name": name}),
            "links": edges(lambda h, r, t: {"source": int(h), "target": int(t), "value": r}),
        },
        nodes(lambda i, name: {"group": "nodes", "data": {"id": i, "label": name}})
        + edges(lambda h, r, t: {"group": "edges", "data": {"source": h, "target": t, "label": r}}),
        {
            "nodes": dict(nodes(lambda i, name: (i, {"label": "entity", "name": name}))),
            "relations": dict(edges(lambda h, r, t: (h + t, {"label": r, "source_id": h, "target_id": t}))),
            "triplets": NUMBERED,
        },
        edges(
            lambda h, r, t: {
                "n": {"identity": h, "properties": {"name": NAMES[int(h)]}},
                "r": {"start": h, "end": t, "type": r},
                "m": {"identity": t, "properties": {"name": NAMES[int(t)]}},
            }
        ),
        edges(lambda h, r, t: {"s": h, "s_name": NAMES[int(h)], "p": r, "o": t, "o_name": NAMES[int(t)]}),
    ],
    ids=["by position", "one list", "keyed", "query", "beside the ends"],
)
@pytest.mark.parametrize("longest", [2**23, 500])
@pytest.mark.usefixtures("small_chunks")
def test_nodes_and_edges_are_found_in_json_of_any_length(document, longest, read, monkeypatch):
    monkeypatch.setattr("kgserve.files.json_scanner.MAX_LINE_LENGTH", longest)
    triples, said = read(json.dumps(document), filename="graph.json")
    assert triples == set(NUMBERED)
    assert {row for row in said if row[1] == "label"} == LABELS


def test_an_archive_may_hold_a_table_of_nodes_and_a_choice_of_edges(read):
    files = {
        "kg/nodes.tsv": "id\tname\n" + "".join(nodes(lambda i, name: f"{i}\t{name}\n")),
        "kg/train.csv": lines(facts=NUMBERED),
        "kg/test.csv": lines(facts=NUMBERED[:1]),
    }
    assert read(zipped(files), sheet="train") == (set(NUMBERED), LABELS)


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml])
def test_what_networkx_writes_comes_back_with_keys_and_node_data(write, read):
    graph = nx.MultiGraph([(head, tail, relation) for head, relation, tail in FACTS])
    graph.add_node("kiln", kind="Tool;Oven", description="Très chaud", built=1979)
    write(graph, file := io.BytesIO())
    said = {("type", "Tool"), ("type", "Oven"), ("description", "Très chaud"), ("built", "1979")}
    assert read(file.getvalue()) == (
        {*FACTS, *(fact[::-1] for fact in FACTS)},
        {("kiln", *each) for each in said},
    )


def test_each_section_of_a_pajek_file_has_its_own_direction_and_relation(read):
    text = '*Vertices 3\r\n1 "Ann"\r\n2 "Ann" 0.1 0.2\r\n3 "Bo"\r\n*Arcs :1 "likes"\r\n1 2 1\r\n*Edges\r\n2 3\r\n'
    triples, said = read(text)
    assert triples == {("1", "likes", "2"), ("2", "linked_to", "3"), ("3", "linked_to", "2")}
    assert said == {("1", "label", "Ann"), ("2", "label", "Ann"), ("3", "label", "Bo")}


def test_obo_gives_definitions_synonyms_and_the_names_of_relations(read):
    text = (
        '[Term]\nid: A:1\ndef: "A \\"jug\\"." [x:y]\nsynonym: "ewer" EXACT []\nrelationship: R:1 A:2 ! cup\n'
    )
    assert read(text + "[Typedef]\nid: R:1\nname: fills\n") == (
        {("A:1", "R:1", "A:2")},
        {("A:1", "description", 'A "jug".'), ("A:1", "alias", "ewer"), ("R:1", "label", "fills")},
    )


def test_sparql_literals_are_attributes(read):
    text = '?a\t?b\t?c\n<e:a>\t<e:r>\t<e:b>\n<e:a>\t<http://e/name>\t"An \\"A\\""@en\n<e:a>\t<e:age>\t7\n'
    assert read(text) == ({("e:a", "e:r", "e:b")}, {("e:a", "label", 'An "A"'), ("e:a", "e:age", "7")})


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        (":START_ID(User),:END_ID(Film),:TYPE\n1,1,SAW\n2,1,SAW\n", {"User:1", "User:2", "Film:1"}),
        ("head,head_type,tail,tail_type\n1,User,2,Film\n1,User,3,Film\n", {"1", "2", "3"}),
        ("head,head_type,tail,tail_type\nOslo,City,Ann,Person\nOslo,Port,Bo,Person\n", {"Oslo", "Ann", "Bo"}),
    ],
)
def test_only_numbers_that_restart_for_each_type_get_the_type_in_their_name(text, entities, triples):
    assert {name for triple in triples(text) for name in triple[::2]} == entities


@pytest.mark.parametrize(
    "text",
    [
        lines() + "kiln,fires\nkiln,fires,bowl,large\n",
        FRAME.to_json(orient="records", lines=True) + '{"head": "kiln", "tail": null}\n{"head": "ki',
    ],
    ids=["csv", "jsonl"],
)
def test_broken_rows_are_set_aside_only_on_request(text, save):
    with pytest.raises(InvalidInput, match="skip_incomplete=true"):
        read_labelled(save(text))
    graph, report, _ = read_labelled(save(text), skip_incomplete=True)
    assert (set(graph.to_frame().rows()), report.set_aside) == (set(FACTS), {"incomplete": 2})


def test_an_archives_files_share_one_limit(triples):
    with pytest.raises(TooLarge, match="once unpacked"):
        triples(
            zipped({f"{i}.csv": lines() * 100 for i in range(20)}), limits=FileLimits(max_upload_bytes=50_000)
        )


def test_a_link_in_a_tar_is_not_followed(save, triples):
    link = tarfile.TarInfo("edges.csv")
    link.type, link.linkname = tarfile.SYMTYPE, str(save(lines(), "outside.csv"))
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.addfile(link)
    with pytest.raises(InvalidInput, match="no table"):
        triples(content.getvalue())


def test_graphml_entities_neither_explode_nor_read_files(save, triples):
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    graph = (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph><desc>&e10;</desc></graph></graphml>'
    )
    for entities in (laughs, f'<!ENTITY e10 SYSTEM "{save("text", "outside.txt").as_uri()}">'):
        with pytest.raises((InvalidInput, TooLarge), match=r"amplification|entit"):
            triples(f"<!DOCTYPE graphml [{entities}]>{graph}")
