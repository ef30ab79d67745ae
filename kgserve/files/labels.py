"""Label tables that are uploaded by themselves."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.choosing import choose_table, has_ends
from kgserve.files.columns import Choice
from kgserve.files.formats import open_tables
from kgserve.files.node_columns import LabelChoice, unsure_of_roles
from kgserve.files.nodes import NodeTable
from kgserve.files.roles import summarise
from kgserve.files.source import Hints
from kgserve.files.table import Table
from kgserve.files.triples import read_edges
from kgserve.graph import Graph
from kgserve.limits import DEFAULT_LIMITS, FileLimits, enforce
from kgserve.replies.graphs import LabelReport
from kgserve.spelling import spelt

_KINDS = {"entities": "entity", "relations": "relation"}
# What a file's name or its id column may say, as in "relation2id.txt".
_SAID = {
    "entity": r"\b(entit(y|ies)|ents?|nodes?)(\b|2)",
    "relation": r"\b(relations?|predicates?|rels?)(\b|2)",
}
# A table that has this share of a kind's numbers is taken to list that kind.
_COVERAGE = 0.8


def read_labels(
    path: Path,
    graph: Graph,
    *,
    of: Literal["entities", "relations"] | None = None,
    limits: FileLimits = DEFAULT_LIMITS,
    **options: Any,
) -> tuple[pl.DataFrame, LabelReport]:
    """A label table for `graph`, and what was read. `options` are those of `LabelChoice` and `Hints`."""
    choice = LabelChoice(*(options.pop(name, None) for name in LabelChoice._fields))
    hints = Hints(**options, columns=choice)
    with open_tables(path, hints, limits) as tables:
        source, _ = choose_table(tables, hints, edges=False)
        table, columns = _read(source, graph, hints, choice, limits)
    names = table.filter(pl.col("attribute").is_in(["label", "alias"]))
    longest = max(each.str.len_chars().to_numpy().max(initial=0) for each in (table["name"], names["value"]))
    enforce(limits, "max_name_length", int(longest), "characters in a name or label")
    if table["kind"].null_count():
        words = " ".join(headers.words_in(f"{source.filename} {columns.get('id') or ''}"))
        said = [kind for kind, pattern in _SAID.items() if re.search(pattern, words)]
        table = _with_kinds(
            table, graph, [_KINDS[of]] if of else _find_kinds(table["name"].unique(), graph, said)
        )
    elif of:
        table = table.filter(kind=_KINDS[of])
    report = summarise(table := table.unique(maintain_order=True), graph, columns)
    if not report.entities + report.relations:
        raise _no_names(table["name"].head(1).to_list(), graph, of)
    report.set_aside = dict(+source.set_aside) if columns else {}
    return table, report


def _read(
    table: Table, graph: Graph, hints: Hints, choice: LabelChoice, limits: FileLimits
) -> tuple[pl.DataFrame, dict[str, str | None]]:
    # A node may have a start and an end too, but then it has a label beside them.
    first = table.names or next((row.cells for row in table.peek()), ())
    if has_ends(table) and not any(choice) and not headers.find_all(first, ["name", "label", "title"]):
        _, rows = read_edges(table, Choice(), hints.header, limits)
        if said := [each for each in rows.said if len(each)]:
            return pl.concat(said).filter(pl.col("kind").is_in(_KINDS.values()).fill_null(True)), {}
        raise unsure_of_roles(rows.layout)
    by_name = any(each and not each.isdecimal() for each in choice)
    nodes = replace(NodeTable.of(table, graph, limits, by_name or hints.header), uploaded=True)
    id = nodes.layout.position(choice.id) if choice.id else nodes.find_id()
    if id is None and not (nodes.layout.width == 1 and nodes.counts_rows()):
        raise _no_names(list(nodes.layout.rows[0].cells[:3]), graph, None)
    labels, columns = nodes.read(id, choice)
    if labels.is_empty():
        raise unsure_of_roles(nodes.layout)
    return labels, columns


def _with_kinds(table: pl.DataFrame, graph: Graph, kinds: list[str]) -> pl.DataFrame:
    """Say whose each row is. A name that the graph lacks may later be of any kind that the table has."""
    known = {names.kind: names.find_all(table["name"]) >= 0 for names in (graph.entities, graph.relations)}
    unknown = ~(known["entity"] | known["relation"])
    parts = (
        table.filter(known[kind] | unknown | (len(kinds) == 1)).with_columns(kind=pl.lit(kind))
        for kind in known
        if kind in kinds
    )
    return pl.concat(parts)


def _find_kinds(names: pl.Series, graph: Graph, said: list[str]) -> list[str]:
    is_entity, is_relation = (each.find_all(names) >= 0 for each in (graph.entities, graph.relations))
    own = {"entity": is_entity & ~is_relation, "relation": is_relation & ~is_entity}
    kinds, shared = (
        [kind for kind, found in own.items() if found.any()],
        names.filter(is_entity & is_relation),
    )
    # A worded name means the same as an entity and as a relation, but a number is both by chance.
    if not shared.str.contains(r"^\d+$").any():
        return kinds or said or list(own)
    if len(said) == 1:
        return said
    entities, relations = is_entity.sum() / len(graph.entities), is_relation.sum() / len(graph.relations)
    only_relations = is_relation.mean() >= _COVERAGE
    if relations >= _COVERAGE and only_relations and (relations > entities or kinds == ["relation"]):
        return ["relation"]
    if (entities >= _COVERAGE and ("entity" in kinds or entities > relations)) or (
        kinds == ["entity"] and relations < _COVERAGE
    ):
        return ["entity"]
    fix = spelt("Pass of=entities or of=relations", command_line="Head the first column entity or relation")
    raise InvalidInput(f"Names in the table, such as {shared[0]!r}, are both entities and relations. {fix}.")


def _no_names(examples: list[str], graph: Graph, of: str | None) -> InvalidInput:
    names = graph.relations if of == "relations" else graph.entities
    return InvalidInput(
        f"None of the table's names, such as {', '.join(repr(each[:60]) for each in examples)}, is in the graph, "
        f"whose {of or 'names'} are such as {names[0]!r}."
    )
