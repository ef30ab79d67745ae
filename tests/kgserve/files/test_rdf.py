import json
import socket

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files import read_graph, read_labelled

TURTLE = '@prefix : <http://e/> . :a :r :b, _:x ; :name "A" . :a :r :b .'
LINKS = {("http://e/a", "http://e/r", "http://e/b"), ("http://e/a", "http://e/r", "_:x")}


def xml(entities, resource, text=""):
    return (
        f'<?xml version="1.0"?><!DOCTYPE r [{entities}]>'
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e/">'
        '<r:Description r:about="http://e/a">'
        f'<e:r r:resource="{resource}"/><e:s>{text}</e:s></r:Description></r:RDF>'
    )


@pytest.mark.parametrize("extension", ["nt", "nq", "ttl", "trig", "n3", "rdf", "jsonld"])
@pytest.mark.parametrize("named", [True, False])
def test_every_syntax_keeps_links_and_counts_literals(extension, named, save):
    content = serialize(parse(TURTLE, RdfFormat.TURTLE), format=RdfFormat.from_extension(extension))
    graph, report = read_graph(save(content), filename=f"graph.{extension}" if named else None)
    assert set(graph.to_frame().rows()) == LINKS
    assert (report.rows, report.merged, report.set_aside) == (4, 1, {"literal": 1})


def test_utf16(triples):
    assert triples(TURTLE.encode("utf-16")) == LINKS


def test_named_graphs_are_merged(triples):
    assert triples("<e:a> <e:r> <e:b> <e:g> .\n<e:a> <e:r> <e:b> <e:h> .") == {("e:a", "e:r", "e:b")}


def test_unlabelled_nodes_and_relative_iris_get_steady_names(triples):
    assert triples("<a> <r> [ <r> [] ] .", filename="x.ttl") == {("_:#1", "r", "_:#2"), ("a", "r", "_:#1")}


def test_quoted_triples_are_not_asserted(triples):
    text = "<a> <r> <b> . <a> <says> <<( <c> <r> <d> )>> ."
    assert triples(text, filename="x.ttl") == {("a", "r", "b")}
    assert ("c", "r", "d") not in triples("{ <c> <r> <d> } <implies> <e> .", filename="x.n3")


def test_literals_alone_make_no_graph(triples):
    with pytest.raises(InvalidInput, match=r"1 \(literal\)"):
        triples('<e:a> <e:name> "A" .')


def test_xml_entities_expand_within_bounds(triples):
    assert triples(xml('<!ENTITY e "http://e/">', "&e;b")) == {("http://e/a", "http://e/r", "http://e/b")}
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    with pytest.raises(TooLarge, match="XML entities"):
        triples(xml(laughs, "http://e/b", "&e10;"))


def test_nesting_that_overflows_the_parsers_stack_is_refused(triples):
    with pytest.raises(TooLarge, match="nested too deeply"):
        triples(f"<e:a> <e:r> {'<<( <e:a> <e:r> ' * 200_000} <e:b> {')>> ' * 200_000} .", filename="x.nt")


def test_nothing_is_fetched(triples):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/more"
        for text in [
            json.dumps({"@context": url, "@id": "e:a"}),
            xml(f'<!ENTITY e SYSTEM "{url}">', "e:b", "&e;"),
        ]:
            with pytest.raises(InvalidInput, match="not valid"):
                triples(text)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_owl_restrictions_become_edges_and_other_scaffolding_is_counted(save):
    text = """@prefix : <e:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :pots a owl:Ontology ; owl:imports :clay .
    :Jug a owl:Class ; rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :has ; owl:someValuesFrom :Handle ],
        [ owl:onProperty :holds ; owl:allValuesFrom :Drink ], [ owl:unionOf ( :Pot :Vase ) ] .
    [] a owl:Axiom ; owl:annotatedSource :Jug ; rdfs:comment "Checked" .
    :Jug :madeBy _:potter . _:potter a owl:NamedIndividual ."""
    graph, report, labels = read_labelled(save(text))
    assert graph.to_frame().rows() == [("e:Jug", "e:has", "e:Handle"), ("e:Jug", "e:madeBy", "_:potter")]
    assert (report.rows, report.set_aside, labels) == (21, {"owl": 18, "literal": 1}, None)
