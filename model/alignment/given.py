"""The pairs that a user gives or rejects, and the graphs that their names belong to."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.labels import DENIED
from kgserve.replies.transfer import AlignmentReport
from kgserve.spelling import spelt
from model.text.names import readable

NO_GRAPH = -1
# Fewer ambiguous pairs than this are taken for mistakes, and reported as conflicts.
_AMBIGUOUS_PAIRS = 20
# Relations, as they are read: owl:differentFrom is "different From". SKOS's looser matches are no identity.
_REJECTS = r"(?i)^(is )?(different|not?|reject(ed)?|wrong|false)\b"
_LOOSE = r"(?i)^(broad|narrow|related) ?match$"


@dataclass(frozen=True)
class GivenPairs:
    """Each triple of `pairs` says that head and tail are one entity, unless its relation says otherwise.

    `head_in` and `tail_in` are graph ids. `labels` is the file's label table, which holds the rows it denies.
    """

    id: str
    pairs: Graph
    head_in: str | None = None
    tail_in: str | None = None
    labels: pl.DataFrame | None = None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """`head`, `tail` and `rejected`."""
        rows = self.pairs.to_frame().with_columns(denied=False)
        if self.labels is not None:
            denied = self.labels.filter(kind=DENIED)
            rows = pl.concat(
                [rows, denied.select(head="name", relation="attribute", tail="value", denied=True)]
            )
        words = readable(rows["relation"])
        rows = rows.with_columns(rejected=pl.col("denied") ^ words.str.contains(_REJECTS))
        return rows.filter(~words.str.contains(_LOOSE)).select("head", "tail", "rejected")


def locate(alignment: GivenPairs, ids: list[str], stated: pl.DataFrame) -> pl.DataFrame:
    """`pair`, `rejected`, `side`, `name`, `graph` and `found`: a row for each graph that a name may belong to."""
    sides = []
    for side, scope in (("head", alignment.head_in), ("tail", alignment.tail_in)):
        if scope is not None and scope not in ids:
            raise InvalidInput(f"{side}_in of {alignment.id!r} is {scope!r}, which is not one of {ids}.")
        known = stated if scope is None else stated.filter(pl.col("graph") == ids.index(scope))
        name = pl.col("name")
        located = (
            alignment.rows.select("rejected", name=side, side=pl.lit(side))
            .with_row_index("pair")
            # Data frames write whole numbers as 12.0.
            .with_columns(
                pl.when(name.is_in(known["name"].implode()))
                .then(name)
                .otherwise(name.str.replace(r"^(\d+)\.0$", "$1"))
            )
            .join(known, on="name", how="left", maintain_order="left_right")
            .with_columns(found=pl.col("graph").is_not_null())
        )
        # A name that no graph has belongs with the others of its column and namespace.
        usual = pl.col("graph").drop_nulls().mode().min().over(name.str.extract(r"^(\w+://[^/]*|\w+:)"))
        owner = usual.fill_null(NO_GRAPH) if scope is None else ids.index(scope)
        sides.append(located.with_columns(pl.col("graph").fill_null(owner)))
    ends = pl.concat(sides)
    _check_unambiguous(alignment, ends)
    return ends


def _check_unambiguous(alignment: GivenPairs, ends: pl.DataFrame) -> None:
    pairs = ends.group_by("pair").agg(
        differ=pl.col("name").n_unique() > 1,
        in_first=(pl.col("found") & (pl.col("graph") == 0)).sum() == 2,
        in_several=pl.len() > 2,
    )
    ambiguous = len(pairs.filter("differ", "in_first", "in_several"))
    if ambiguous >= max(_AMBIGUOUS_PAIRS, len(pairs) / 10):
        raise InvalidInput(
            f"In {ambiguous:,} pairs of the alignment {alignment.id!r} both names occur in the first graph and "
            "one in another too, as when graphs reuse ids. Say which graphs they belong to: "
            f"{spelt('head_in and tail_in', command_line='--alignment FILE,HEAD_IN,TAIL_IN')}."
        )


def links_of(ends: pl.DataFrame) -> Ints:
    """`[n, 2]` nodes. Two names of one graph are linked only if the pair can mean nothing else."""
    heads, tails = (ends.filter(pl.col("side") == side) for side in ("head", "tail"))
    across = pl.col("graph") != pl.col("graph_right")
    links = heads.join(tails, on="pair").filter(across | ~across.any().over("pair"))
    return links.select("node", "node_right").to_numpy()


def report(alignment: GivenPairs, ends: pl.DataFrame) -> AlignmentReport:
    unmatched = ends.filter(~pl.col("found"))["pair"].n_unique()
    rejected = ends.filter(pl.col("rejected") & pl.col("found").all().over("pair"))["pair"].n_unique()
    matched = len(alignment.rows) - unmatched - rejected
    return AlignmentReport(id=alignment.id, matched=matched, unmatched=unmatched, rejected=rejected)
