"""From the values that a file gives its nodes to a label table."""

from collections.abc import Mapping

import polars as pl

from kgserve.files import headers
from kgserve.files.headers import Role
from kgserve.files.table import ITEM, LIST
from kgserve.graph import Graph
from kgserve.labels import LABEL_SCHEMA, NO_LABELS, ROLES, for_export
from kgserve.limits import FileLimits
from kgserve.replies.graphs import LabelReport

_NULL = pl.lit(None, pl.String)
_ATTRIBUTE, _VALUE = pl.col("attribute"), pl.col("value")


def statements(
    rows: pl.DataFrame,
    attribute: pl.Expr,
    *,
    kind: str | None = None,
    language: pl.Expr = _NULL,
    split: bool = False,
) -> pl.DataFrame:
    """A label table of the columns `name` and `value`, with a row for each value of a list.

    split: whether text may be a list too, as in `a;b`, `a|b`, `:a:b` and `['a', 'b']`.
    """
    value = _VALUE
    if split:
        printed = value.str.replace_all(r"""^\[['"]?|['"]?\]$|['"], ?['"]""", ITEM)
        value = (
            pl.when(value.str.starts_with(LIST))
            .then(value)
            .when(value.str.starts_with(":"))
            .then(value.str.replace_all(":", ITEM))
            .when(value.str.contains(r"""^\[(['"].*['"])?\]$"""))
            .then(printed)
            .otherwise(value.str.replace_all("[;|]", ITEM))
        )
    items = value.str.split(ITEM)
    table = rows.select(
        kind=pl.lit(kind, pl.String), name="name", attribute=attribute, value=items, language=language
    ).explode("value", empty_as_null=True)
    # This drops the mark that starts a list, and a spreadsheet's error values.
    filled = table.with_columns(_VALUE.str.strip_chars()).filter(_VALUE != "", ~_VALUE.str.starts_with(LIST))
    return filled.drop_nulls(["name", "attribute"])


def with_roles(table: pl.DataFrame, roles: Mapping[str, Role | None] | None = None) -> pl.DataFrame:
    """Rename the attributes that are labels, descriptions, aliases or types; by default, as their names say."""
    if roles is None:
        roles = {name: headers.role_of(name) for name in table["attribute"].unique()}
    known = pl.DataFrame(
        [(name, *role) for name, role in roles.items() if role],
        schema={"attribute": pl.String, "role": pl.String, "rank": pl.Int32, "tag": pl.String},
        orient="row",
    )
    role, rank = pl.col("role"), pl.col("rank")
    second = rank > rank.min().over("name", "role")
    # Beside a name, a title may be "Dr".
    is_title = rank == headers.LABEL.index("title")
    own = pl.when(_ATTRIBUTE.is_in(ROLES)).then(_ATTRIBUTE + " (column)").otherwise(_ATTRIBUTE)
    attribute = (
        pl.when(second & (role == "label") & ~is_title)
        .then(pl.lit("alias"))
        .when(role.is_null() | (second & role.is_in(["label", "description"])))
        .then(own)
        .otherwise(role)
    )
    joined = table.join(known, on="attribute", how="left", maintain_order="left")
    return joined.with_columns(attribute=attribute, language=pl.coalesce("language", "tag")).select(
        *LABEL_SCHEMA
    )


def for_graph(said: list[pl.DataFrame], graph: Graph, limits: FileLimits) -> pl.DataFrame:
    """One label table of what a graph's file says. Rows of no kind go to the entity or relation of their name."""
    table = pl.concat([NO_LABELS, *said])
    is_entity, is_relation = (
        pl.Series(each.find_all(table["name"]) >= 0) for each in (graph.entities, graph.relations)
    )
    # Numbered entities and relations share their names by chance.
    is_relation &= table["kind"].is_null() & ~table["name"].str.contains(r"^\d+$")
    entities = table.filter(is_entity | ~is_relation).with_columns(pl.col("kind").fill_null("entity"))
    relations = table.filter(is_relation).with_columns(kind=pl.lit("relation"))
    is_name = _ATTRIBUTE.is_in(["label", "alias"])
    too_long = is_name & (_VALUE.str.len_chars() > limits.max_name_length)
    return (
        pl.concat([entities, relations])
        .filter(~is_name | (pl.col("name") != _VALUE))
        .with_columns(attribute=pl.when(too_long).then(pl.lit("description")).otherwise(_ATTRIBUTE))
        .unique(maintain_order=True)
    )


def summarise(table: pl.DataFrame, graph: Graph, columns: dict[str, str | None]) -> LabelReport:
    table = for_export(table)
    known = {}
    for names in (graph.entities, graph.relations):
        own = table.filter(kind=names.kind)["name"].unique()
        known[names.kind] = own.filter(names.find_all(own) >= 0)
    roles = table.select(pl.when(_ATTRIBUTE.is_in(ROLES)).then(_ATTRIBUTE).otherwise(pl.lit("attribute")))
    return LabelReport(
        entities=len(known["entity"]),
        relations=len(known["relation"]),
        unknown=table["name"].n_unique() - pl.concat(known.values()).n_unique(),
        values=dict(sorted(roles.to_series().value_counts().iter_rows())),
        columns=columns,
    )
