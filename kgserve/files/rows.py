"""What the rows of a table of edges state: triples, and what they say of nodes on the way."""

from dataclasses import dataclass, field
from functools import partial

import polars as pl

from kgserve.files import headers
from kgserve.files.columns import EDGE_KINDS, Columns
from kgserve.files.first_row import QUERY_COLUMN
from kgserve.files.layout import Layout
from kgserve.files.roles import statements, with_roles
from kgserve.files.table import LIST, cell, check_lengths, explain_gap, lacks_name
from kgserve.files.values import TERM_KINDS
from kgserve.graph import COLUMNS
from kgserve.labels import DENIED
from kgserve.limits import FileLimits

DEFAULT_RELATION = "linked_to"
_ENDS = ("head", "tail")
_IRI = r"^<([a-zA-Z][\w+.-]*:[^\s<>]*)>$"
_LITERAL = r'(?s)^"(.*)"(?:@([\w-]+)|\^\^\S+)?$'
_SERIAL_NUMBER = r"^\D{0,2}\d+(\.0)?$"


@dataclass
class EdgeRows:
    """said: label tables, in which `kind` may be null. node_rows: batches of the rows that describe a node."""

    layout: Layout
    columns: Columns
    limits: FileLimits
    said: list[pl.DataFrame] = field(default_factory=list)
    node_rows: list[pl.DataFrame] = field(default_factory=list)

    def read(self, *, chosen: bool) -> pl.DataFrame:
        """Columns `head`, `relation`, `tail` and `undirected`."""
        literals: list[pl.DataFrame] = []
        batches = self.layout.batches(self.limits, chosen=chosen)
        frame = pl.concat([self._triples(batch, literals) for batch in batches])
        if literals:
            self.said.append(with_roles(pl.concat(literals)))
        frame = _with_distinct_ids(frame)
        for column in frame.drop(*COLUMNS, "undirected").columns:
            part, _, role = column.partition(" ")
            pairs = frame.select(name=part, value=column).unique(maintain_order=True)
            if role != "space":
                kind = "relation" if part == "relation" else "entity"
                self.said.append(statements(pairs, pl.lit(role), kind=kind, split=role in ("type", "alias")))
        return frame.select(*COLUMNS, "undirected")

    @property
    def _names(self) -> list[str]:
        return list(self.layout.table.names or self.layout.names or ())

    def _triples(self, batch: pl.DataFrame, literals: list[pl.DataFrame]) -> pl.DataFrame:
        table, names = self.layout.table, self._names

        def says(wanted: list[str], *values: str) -> pl.Expr:
            positions = (i for i in headers.find_all(names, wanted) if i not in self.columns)
            matches = (cell(batch, i).str.to_lowercase().is_in(values).fill_null(False) for i in positions)
            return pl.any_horizontal(False, *matches)

        one_way, both_ways = says(["directed"], "true", "yes", "1"), says(["directed"], "false", "no", "0")
        ids = (cell(batch, i) for i in headers.find_all(names, headers.NAME) if i != self.columns.relation)
        parts = self._parts(batch)
        frame = (
            batch.lazy()
            .select(
                "line",
                **parts,
                negated=says(headers.NEGATION, "not", "true", "yes", "y", "1", "1.0"),
                undirected=says(headers.DIRECTION, "undirected") | both_ways | (~one_way & table.undirected),
                has_id=pl.any_horizontal(False, *(each.is_not_null() for each in ids)),
            )
            .collect()
        )
        if frame["head"].has_nulls():
            endless = pl.all_horizontal(pl.col(_ENDS).is_null())
            is_node = frame.select(endless & (pl.col("relation").is_null() | pl.col("has_id"))).to_series()
            self.node_rows.append(batch.filter(is_node))
            table.set_aside["no_edge"] += int(is_node.sum())
            frame = frame.filter(~is_node)
        if self.columns.relation is None:
            self._check_no_relation(batch)
        if self.columns.relation is None or not table.needs_relation:
            frame = frame.with_columns(pl.col("relation").fill_null(DEFAULT_RELATION))
        if "literal" in parts:
            values = frame.filter("literal").rename({"head": "name", "tail": "value"})
            check_lengths(values.select("line", "name", "relation"), table.unit, self.limits)
            literals.append(statements(values, pl.col("relation"), language=pl.col("language")))
            table.set_aside["literal"] += len(values)
            frame = frame.filter(~pl.col("literal")).drop("literal", "language")
        if frame["negated"].any():
            denied = frame.filter("negated").rename({"head": "name", "tail": "value"})
            self.said.append(statements(denied, pl.col("relation"), kind=DENIED))
            table.set_aside["negated"] += len(denied)
            frame = frame.filter(~pl.col("negated"))
        check_lengths(frame.select("line", *COLUMNS), table.unit, self.limits)
        explain = partial(explain_gap, columns=COLUMNS)
        whole = table.without(
            frame, lacks_name(*COLUMNS), lambda row: f"{explain(row)} {self.layout.preview()}"
        )
        return whole.drop("line", "negated", "has_id")

    def _parts(self, batch: pl.DataFrame) -> dict[str, pl.Expr]:
        """The three names, whether the tail is a literal, and columns such as "head type"."""
        layout, names = self.layout, list(self.layout.names or ())
        parts = {part: cell(batch, i) for part, i in self.columns._asdict().items()}
        beside = {
            part: headers.beside(names, i) for part, i in self.columns._asdict().items() if i is not None
        }
        # SPARQL results write terms as Turtle does, or say in a further column what each is.
        heads = pl.Series(layout.values(self.columns.head), dtype=pl.String)
        if all(name.startswith("?") for name in names) and heads.str.contains(f"{_IRI}|^_:").all():
            tail = parts["tail"]
            parts = {part: name.str.replace(_IRI, "$1") for part, name in parts.items()}
            text = tail.str.extract(_LITERAL).str.replace_many(
                [r"\"", r"\\", r"\n", r"\t"], ['"', "\\", "\n", "\t"]
            )
            literal = tail.str.contains(rf"{_LITERAL}|^[-+\d.eE]+$|^(true|false)$").fill_null(False)
            language = tail.str.extract(_LITERAL, 2)
            return parts | {"tail": text.fill_null(parts["tail"]), "literal": literal, "language": language}
        # A Cypher query's results are exported with quotes around each text, inside those of CSV.
        if any(map(QUERY_COLUMN.fullmatch, names)) and heads.str.contains('^".*"$').all():
            parts = {part: name.str.replace('^"(.+)"$', "$1") for part, name in parts.items()}
        kind = beside["tail"].get("type")
        if kind is not None and layout.values(kind) and TERM_KINDS.issuperset(layout.values(kind)):
            for end in _ENDS:
                blank = cell(batch, beside[end].get("type")) == "bnode"
                parts[end] = pl.when(blank).then("_:" + parts[end]).otherwise(parts[end])
            literal = cell(batch, kind).str.ends_with("literal").fill_null(False)
            return parts | {"literal": literal, "language": cell(batch, beside["tail"].get("xml lang"))}
        for part, columns in beside.items():
            for words, i in columns.items():
                # "source_type" alone may be the kind of evidence.
                paired = part == "relation" or all(words in beside[end] for end in _ENDS)
                role = headers.role_of(words) if paired and i not in self.columns else None
                if role and (part, role.name) != ("relation", "type"):
                    parts.setdefault(f"{part} {role.name}", cell(batch, i))
        # A graph database's import names the set that an id belongs to, as in ":START_ID(Person)".
        spaces = [
            layout.title(i).partition("_ID(")[2].rstrip(")") for i in self.columns[::2] if i is not None
        ]
        return parts | {
            f"{end} space": pl.lit(each) for end, each in zip(_ENDS, spaces, strict=True) if all(spaces)
        }

    def _check_no_relation(self, batch: pl.DataFrame) -> None:
        """The first rows had no relation, but later ones might."""
        layout, is_edge = self.layout, cell(batch, self.columns.head).is_not_null()
        for i in headers.find_all(self._names, headers.RELATION + headers.MAYBE_RELATION):
            named = is_edge & ~cell(batch, i).str.to_lowercase().is_in(EDGE_KINDS) & (i not in self.columns)
            for line in batch.filter(named)["line"].head(1):
                raise layout.unsure(
                    f"{layout.table.unit} {line} has a relation, but the first rows have none."
                )


def _with_distinct_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """Where the numbers of nodes start again for each type, a node is called `type:number`."""
    role = next((each for each in ("space", "type") if f"head {each}" in frame.columns), None)
    if role is None:
        return frame
    nodes = pl.concat(frame.select(name=end, type=f"{end} {role}") for end in _ENDS).unique().drop_nulls()
    # A worded name with two types is one thing, as is a node with a list of types, and perhaps a code like Q42.
    twice = nodes.filter(pl.col("name").is_duplicated(), ~pl.col("type").str.starts_with(LIST))["name"]
    restart = twice.str.contains(r"^[\d.]+$").any() or 2 * len(twice) > len(nodes)
    if not restart or 2 * nodes["name"].str.contains(_SERIAL_NUMBER).sum() <= len(nodes):
        return frame
    named = (
        pl.concat_str(f"{end} {role}", end, separator=":", ignore_nulls=True).alias(end) for end in _ENDS
    )
    return frame.with_columns(named)
