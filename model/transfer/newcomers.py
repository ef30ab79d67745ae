"""What the output calls the entities that only sources have, and whether it may hold them."""

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints
from kgserve.graph import Graph

_NAMESPACE = r"^(\w+://.*[/#]|\w+:|)"
# The target's names follow from the sources' if they do for this share of its aligned entities.
_LEAST_FOLLOWING = 0.25
# Where more than this share of a source's names clash, the graphs reuse ids.
_MANY_CLASHES = 0.1


def name_entities(nodes: pl.DataFrame, ids: list[str], target: Graph) -> tuple[pl.Series, Floats]:
    """Each entity's name, and the chance that the complete target would call it so: 0 if it may not come in.

    nodes: `index` of the entity, `name` and `graph`, with each entity's best claim first. The target is graph 0.
    """
    leaders = nodes.unique("index", keep="first", maintain_order=True)
    named = (leaders["graph"] == 0).to_numpy()
    guesses = _guess_names(nodes.filter("stated", pl.col("graph") > 0), leaders.filter(named))
    if guesses is None:
        aligned = nodes.filter("stated", pl.col("graph") > 0)["index"].to_numpy()
        trust = (named | (not _lists_newcomers(target, aligned, int(named.sum())))).astype(float)
    else:
        leaders = leaders.join(guesses, on="index", how="left", maintain_order="left")
        guess = pl.when(pl.col("graph") > 0).then("guess")
        free = (
            guess.is_not_null()
            & ~guess.is_in(leaders["name"].filter(named).implode())
            & guess.is_first_distinct()
        )
        leaders = leaders.with_columns(
            name=pl.when(free).then(guess).otherwise("name"),
            trust=pl.when(free).then("trust").otherwise(pl.col("graph") == 0),
        )
        trust = leaders["trust"].to_numpy()
    return _distinct_names(leaders, ids), trust


def _guess_names(sourced: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame | None:
    """`index`, `guess` and `trust`: a source's name in the target's namespace, and how often such a guess is right.

    None if the target does not name its entities so.
    """
    space = pl.col("name").str.extract(_NAMESPACE)
    parts = {"space": space, "local": pl.col("name").str.strip_prefix(space)}
    own = named.select("index", true="name", **{f"true_{name}": part for name, part in parts.items()})
    both = sourced.select("index", "graph", **parts).join(own, on="index", how="left", maintain_order="left")
    equal = pl.col("true_space").filter(pl.col("local") == pl.col("true_local"))
    spaces = both.group_by("graph", "space").agg(home=equal.mode().min(), seen=pl.col("true").count())
    # Where names are simply equal, so are those in a namespace that the target has yet to use.
    plain = (pl.col("home") == pl.col("space")).all().over("graph") & pl.col("home").is_not_null().any().over(
        "graph"
    )
    spaces = spaces.with_columns(
        pl.col("home").fill_null(pl.when(plain & (pl.col("seen") == 0)).then("space"))
    )
    guesses = (
        both.join(spaces, on=["graph", "space"], maintain_order="left")
        .with_columns(guess=pl.col("home") + pl.col("local"))
        .drop_nulls("guess")
        .with_columns(votes=pl.len().over("index", "guess"), voters=pl.len().over("index"))
        .sort("index", "votes", "seen", "graph", descending=[False, True, True, False])
        .unique("index", keep="first", maintain_order=True)
        .with_columns(right=pl.col("guess") == pl.col("true"))
    )
    if guesses["right"].sum() <= _LEAST_FOLLOWING * both.drop_nulls("true")["index"].n_unique():
        return None
    right = pl.col("right")
    usual = guesses["right"].mean()
    return guesses.select(
        "index", "guess", trust=((right.sum() + usual) / (right.count() + 1)).over("votes", "voters")
    )


def _lists_newcomers(target: Graph, aligned: Ints, num_named: int) -> bool:
    """Whether the alignments list entities that the target has yet to mention, and so say which belong in it.

    A graph lacks about as many entities as it mentions just once.
    """
    count = len(target.entities)
    once = np.flatnonzero(np.bincount(target.triples[:, ::2].ravel(), minlength=count) == 1)
    return bool(num_named - count > max(np.isin(once, aligned).sum() / 10, 2))


def _distinct_names(leaders: pl.DataFrame, ids: list[str]) -> pl.Series:
    """A source's name that means something else in another graph takes the source's id as a prefix."""
    name, graph = pl.col("name"), pl.col("graph")
    taken = ~name.is_first_distinct()
    prefixed = graph.replace_strict(dict(enumerate(ids)), return_dtype=pl.String) + ":" + name
    # Where ids are reused, the rest would clash as the target grows.
    clashes = (taken | (taken.mean().over("graph") > _MANY_CLASHES)) & (graph != 0)
    while leaders["name"].is_duplicated().any():
        leaders, clashes = leaders.with_columns(name=pl.when(clashes).then(prefixed).otherwise(name)), taken
    return leaders["name"]
