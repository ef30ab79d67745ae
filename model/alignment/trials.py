"""Pairs of graphs whose alignment is known, to train the matcher on and to measure it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Ints
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph
from model.alignment.aligner import Aligner
from model.alignment.pairs import Known, Pairs, key_of, union
from model.alignment.sides import Side
from model.bundled.corpus import Corpus


@dataclass(frozen=True)
class Trial:
    """truth: the names `left` and `right` of true pairs; `right` is null for an entity that has no counterpart.

    Nothing is known of the left entities that `truth` lacks. labels: a label table for each graph.
    """

    left: pl.DataFrame
    right: pl.DataFrame
    truth: pl.DataFrame
    labels: tuple[pl.DataFrame | None, pl.DataFrame | None] = (None, None)

    @classmethod
    def by_name(cls, left: pl.DataFrame, right: pl.DataFrame) -> Self:
        names = entities_of(left)
        return cls(left, right, pl.DataFrame({"left": names, "right": names}))

    def swapped(self) -> Self:
        truth = self.truth.select(left="right", right="left")
        return replace(self, left=self.right, right=self.left, truth=truth, labels=self.labels[::-1])

    def thinned(self, facts: tuple[float, float], entities: float = 1, seed: int = 0) -> Self:
        """With a random share of each graph's facts, among a random share of its entities."""
        generator, parts = np.random.default_rng(seed), []
        for frame, share in zip((self.left, self.right), facts, strict=True):
            names = entities_of(frame)
            kept = names.filter(generator.random(len(names)) < entities).implode()
            among = pl.col("head").is_in(kept) & pl.col("tail").is_in(kept)
            parts.append(frame.filter(generator.random(len(frame)) < share).filter(among))
        return replace(self, left=parts[0], right=parts[1])

    def disjoint(self, seed: int = 0) -> Self:
        """Two halves of the left graph: alike in their relations and names, with no entity in common."""
        names = entities_of(self.left)
        half = names.filter(np.random.default_rng(seed).random(len(names)) < 0.5).implode()
        ends = pl.sum_horizontal(pl.col("head", "tail").is_in(half))
        return self.by_name(self.left.filter(ends == 2), self.left.filter(ends == 0))

    def respelt(self, spell: Callable[[pl.Expr], pl.Expr]) -> Self:
        """With the right graph's entities spelt otherwise."""
        right = self.right.with_columns(spell(pl.col(end)).alias(end) for end in ("head", "tail"))
        return replace(self, right=right, truth=self.truth.with_columns(right=spell(pl.col("right"))))

    def opaque(self, *, keep_labels: bool = False, seed: int = 0) -> Self:
        """Entities and relations are renamed in a random order, so that neither names nor positions tell."""
        frames, truth, tables = [], {}, []
        for number, (side, frame) in enumerate((("left", self.left), ("right", self.right))):
            entity, relation = (
                _renaming(names, f"{side}-{kind}", 2 * seed + number)
                for kind, names in (("e", entities_of(frame)), ("r", frame["relation"].unique().sort()))
            )
            frames.append(frame.with_columns(entity("head"), relation("relation"), entity("tail")))
            truth[side], table = entity(side), self.labels[number]
            tables.append(table.with_columns(entity("name")) if keep_labels and table is not None else None)
        return type(self)(frames[0], frames[1], self.truth.select(**truth), (tables[0], tables[1]))

    def start(self, given: float = 0, seed: int = 0) -> tuple[Aligner, Ints, Bools]:
        """An aligner with a share of the true pairs `given`; the keys of all of them; the left entities judged."""
        graphs = [Graph.from_frame(frame) for frame in (self.left, self.right)]
        left, right = (
            graph.entities.find_all(self.truth[side].fill_null(""))
            for graph, side in zip(graphs, ("left", "right"), strict=True)
        )
        true = union(key_of(left, right)[(left >= 0) & (right >= 0)])
        seeds = np.random.default_rng(seed).permutation(true)[: round(given * len(true))]
        own, theirs = map(Side.of, map(LabelledGraph.align, graphs, self.labels))
        sure, everyone = Pairs.of(union(seeds)), np.arange(len(own))
        known = Known(
            sure.keys, true[:0], np.isin(everyone, sure.left), np.isin(np.arange(len(theirs)), sure.right)
        )
        return Aligner(own, theirs, known), true, np.isin(everyone, left)


def entities_of(frame: pl.DataFrame) -> pl.Series:
    return pl.concat([frame["head"], frame["tail"]]).unique().sort()


def _renaming(names: pl.Series, prefix: str, seed: int) -> Callable[[str], pl.Expr]:
    codes = prefix + pl.Series(np.random.default_rng(seed).permutation(len(names))).cast(pl.String)
    return lambda column: pl.col(column).replace_strict(names, codes, default=None)


def dbp5l_facts(corpus: Corpus, code: str, parts: tuple[str, ...] = ("train", "val", "test")) -> pl.DataFrame:
    numbers = corpus.read(*(f"dbp5l/kg/{code}-{part}.tsv" for part in parts)).cast(pl.Int64)
    entities = _lines(corpus, f"entity/{code}.tsv")
    tables = {"head": entities, "relation": _lines(corpus, "relations.txt"), "tail": entities}
    return pl.DataFrame({name: tables[name].gather(numbers[name]) for name in COLUMNS})


def dbp5l_pairs(corpus: Corpus, left: str, right: str) -> pl.DataFrame:
    """About half of the true pairs of two languages, as `left` and `right`."""
    path = corpus.folder / f"dbp5l/seed_alignlinks/{left}-{right}.tsv"
    if not path.exists():
        return dbp5l_pairs(corpus, right, left).select(left="right", right="left")
    numbers = np.loadtxt(path).astype(int)
    own, theirs = (_lines(corpus, f"entity/{code}.tsv") for code in (left, right))
    return pl.DataFrame({"left": own.gather(numbers[:, 0]), "right": theirs.gather(numbers[:, 1])})


def dbp5l(corpus: Corpus, left: str, right: str) -> Trial:
    return Trial(dbp5l_facts(corpus, left), dbp5l_facts(corpus, right), dbp5l_pairs(corpus, left, right))


def _lines(corpus: Corpus, file: str) -> pl.Series:
    return pl.Series((corpus.folder / "dbp5l" / file).read_text(encoding="utf-8").rstrip("\n").split("\n"))
