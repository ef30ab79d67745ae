"""A program that turns a graph tool's file on its standard input into lines of JSON: nodes, edges or an error.

It runs under `confined.py`. The libraries get text, never a path or a URL.
"""

import io
import json
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import networkx as nx

_BATCH_RECORDS = 1000


def _graphml(text: str) -> Any:
    return _with_all_edges(nx.parse_graphml(text, force_multigraph=True), text)


def _gexf(text: str) -> Any:
    # A relation may stand where NetworkX would drop it: as an edge's kind or type, or as a multigraph's key.
    unlabelled = r'(<edge\s(?![^<>]*\blabel=)[^<>]*?)\b(?:kind|type)="(?!(?:un)?directed"|mutual")'
    text = re.sub(unlabelled, r'\1label="', text).replace('title="networkx_key"', 'title="@key"')
    return _with_all_edges(nx.read_gexf(io.StringIO(text)), text)


def _with_all_edges(graph: Any, text: str) -> Any:
    """NetworkX passes over further graphs and nested ones."""
    if graph.number_of_edges() < len(re.findall(r"<edge\s", re.sub(r"(?s)<!--.*?-->", "", text))):
        raise ValueError("It holds several graphs, nested graphs, or edges that share an id.")
    return graph


def _gml(text: str) -> Any:
    # Other programs write parallel edges without announcing them.
    text = re.sub(
        r"\bgraph\s*\[", "graph [ multigraph 1 ", re.sub(r"\bmultigraph\s+[01]\b", "", text), count=1
    )
    return _by_label(nx.parse_gml(text, label="id"))


def _pajek(text: str) -> Any:
    """NetworkX would read a second section as more of the first, and merge vertices that share a label."""
    graph: Any = nx.MultiDiGraph()
    for section in re.split(r"(?m)^(?=\*)", re.sub(r"(?m)^%.*", "", text))[1:]:
        title, *lines = filter(str.strip, section.splitlines())
        kind, *words = shlex.split(title)
        if (kind := kind.lower()) == "*vertices":
            graph.add_nodes_from(
                (id, {"label": label}) for id, label, *_ in (shlex.split(f"{n} ''") for n in lines)
            )
            count = int(words[0])
        elif kind in ("*arcs", "*edges", "*matrix"):
            numbers = [f"{i + 1} {i + 1}" for i in range(count if kind == "*matrix" else 0)]
            part = nx.parse_pajek([f"*vertices {len(numbers)}", *numbers, kind, *lines])
            for head, tail, data in part.edges(data=True):
                relation = words[1] if len(words) > 1 else data.get("l") or data.get("label")
                graph.add_edge(head, tail, **data | {"label": relation, "directed": kind != "*edges"})
        elif kind.endswith("list"):
            for head, *tails in map(str.split, lines):
                graph.add_edges_from((head, tail, {"directed": kind == "*arcslist"}) for tail in tails)
    return _by_label(graph)


def _by_label(graph: Any) -> Any:
    """These formats number their nodes, which are known by their labels if each has its own."""
    labels = dict(graph.nodes(data="label"))
    distinct = len({str(label) for label in labels.values() if label not in (None, "")}) == len(labels)
    return nx.relabel_nodes(graph, labels) if distinct else graph


def _obo(text: str) -> Any:
    import obonet

    # The library finds stanzas by the blank lines between them, which the format does not require.
    graph = obonet.read_obo(io.StringIO(re.sub(r"(?m)^\[", "\n[", re.sub(r"(?m)^\s*\n", "", text))))
    graph.add_nodes_from((each["id"], each) for each in graph.graph["typedefs"] + graph.graph["instances"])
    for each in graph.graph["instances"]:
        links = [link.split()[:2] for link in each.get("relationship", [])]
        links += [["instance_of", each["instance_of"]]] if "instance_of" in each else []
        graph.add_edges_from((each["id"], tail, relation, {}) for relation, tail in links)
    for _, _, relation, data in graph.edges(keys=True, data=True):
        data["relation"] = relation
    for _, data in graph.nodes(data=True):
        for tag in data.keys() & {"is_a", "relationship"}:
            del data[tag]
        for tag in data.keys() & {"def", "synonym"}:
            texts = re.findall(
                r'(?m)^"((?:[^"\\]|\\.)*)"', data[tag] if tag == "def" else "\n".join(data[tag])
            )
            data[tag] = [re.sub(r"\\(.)", r"\1", each.replace("\\n", " ")) for each in texts]
    return graph


def _edgelist(text: str) -> Any:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    separator = lines[0][lines[0].index("{") - 1]
    return nx.parse_edgelist(lines, comments=None, delimiter=separator, create_using=nx.MultiDiGraph)


def _records(graph: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    for id, data in graph.nodes(data=True):
        yield "nodes", {**graph.graph.get("node_default", {}), **data, "id": id}
    shared = graph.graph.get("edge_default", {}) | ({} if graph.is_directed() else {"directed": False})
    for head, tail, *key, data in graph.edges(data=True, **({"keys": True} if graph.is_multigraph() else {})):
        record = {"source": head, "target": tail, "key": next(iter(key), None), **shared, **data}
        yield "edges", record | {"source": head, "target": tail}


def _main(syntax: str) -> None:
    # NetworkX imports NumPy if it can, whose threads would take the memory that the file is allowed.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    parsers = (_graphml, _gexf, _gml, _pajek, _obo, _edgelist)
    parse = next(each for each in parsers if each.__name__ == f"_{syntax}")
    try:
        records = _records(parse(io.TextIOWrapper(sys.stdin.buffer, "utf-8").read()))
    except MemoryError:
        raise
    except Exception as error:  # The libraries let every kind of error through.
        print(json.dumps({"error": f"{type(error).__name__}: {error}"[:500]}))
        return
    while batch := list(islice(records, _BATCH_RECORDS)):
        # Numbers and truth values become text, as they are in JSON files. NaN stands for a gap.
        text = json.dumps({"records": batch}, default=str)
        print(json.dumps(json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)))


if __name__ == "__main__":
    _main(*sys.argv[1:])
