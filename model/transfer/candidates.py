"""The facts that rules propose for the target, and how each rule fares when a part of the target is hidden."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Floats, Ints
from kgserve.graph import COLUMNS
from kgserve.progress import Progress
from model.transfer.alignment import TARGET, AlignedGraphs
from model.transfer.rules import (
    BODY,
    DOUBT,
    LEAST_CONFIDENCE,
    LEAST_SUPPORT,
    NO_ROLE,
    PAIR,
    Scope,
    count_rules,
    explained,
    explained_by_chance,
    inside,
    walk,
)

# Each of the target's facts is hidden in one fold. The fold numbered `WHOLE` hides nothing.
FOLDS = WHOLE = 10
# A source must explain this many times what a random alignment does, and a little more.
_OVER_CHANCE, _LEAST_EXPLAINED = 1.5, 0.1
# With fewer facts among the target's entities, a good source may well share none with it.
_ENOUGH_TO_TELL = 20
# Each of a pair's facts makes a rule with each of its paths, so only this many of them are learnt from.
_LESSONS_PER_PAIR = 32
_UNSTATED = -1


@dataclass(frozen=True, eq=False)
class Proposals:
    """A firing is a rule that proposes a candidate. The target's own facts are candidates too.

    triples: `[n, 3]`, sorted. hidden_in: `[n]` the fold that hides each, or -1 if the target lacks it.
    rules: `graph`, `BODY`, `relation`, and `same_name` for a source's relation that is named like the target's.
    firings: `rule`, `candidate`, one path's facts as `first` and `second`, and each fold's number of paths.
    gains: `[num_graphs]` what each source explains beyond chance; zero for one that is left out.
    """

    world: AlignedGraphs
    triples: Ints
    hidden_in: Ints
    rules: pl.DataFrame
    firings: pl.DataFrame
    gains: Floats

    @cached_property
    def rule(self) -> Ints:
        return self.firings["rule"].to_numpy().astype(np.intp)

    @cached_property
    def candidate(self) -> Ints:
        return self.firings["candidate"].to_numpy().astype(np.intp)

    @cached_property
    def length(self) -> Ints:
        """`[num_rules]` the facts in each body."""
        return 1 + (self.rules["second_role"] != NO_ROLE).to_numpy().astype(np.intp)

    @property
    def sources(self) -> list[int]:
        """The graphs that are used, other than the target."""
        return [int(graph) for graph in np.flatnonzero(self.gains)]


@dataclass(frozen=True, eq=False)
class CandidateRows:
    """The candidates as they look with one fold hidden.

    kept: `[n]` the facts left. hidden: `[n]`. open: `[n]` the others that some rule proposes.
    degree: `[num_entities]` among the kept facts. paths: `[num_firings]`, zero where the rule does not hold.
    confidence: `[num_rules]` the share of a rule's cases that the whole target states. support: `[num_rules]`.
    share: the part of the target that is kept.
    """

    kept: Bools
    hidden: Bools
    open: Bools
    degree: Ints
    paths: Ints
    confidence: Floats
    support: Floats
    share: float


def find_candidates(world: AlignedGraphs, generator: np.random.Generator, progress: Progress) -> Proposals:
    target = world.indexed[TARGET]
    rows = np.arange(len(target.triples))
    folds = (generator.permutation(rows) % FOLDS)[np.minimum(rows, target.mirror_rows)]
    facts = pl.from_numpy(target.triples, schema=list(COLUMNS), orient="row")
    lessons = facts.filter(pl.int_range(pl.len()).over(PAIR) < _LESSONS_PER_PAIR)
    scope = Scope(lessons, np.arange(target.num_entities) < len(world.members[TARGET]), world.eligible)
    gains, all_firings = np.zeros(len(world.graphs)), []
    all_rules: list[pl.DataFrame] = []
    for graph, indexed in enumerate(world.indexed):
        progress("finding candidates", graph / len(gains))
        paths = walk(indexed, scope)
        counted = count_rules(paths, scope)
        rules = _with_namesakes(counted, world, graph).with_row_index("rule", sum(map(len, all_rules)))
        if graph != TARGET:
            real, chance = explained(paths, counted, scope), explained_by_chance(paths, scope, generator)
            copies = len(inside(paths, scope).join(rules.filter("same_name"), on=BODY))
            if real < _OVER_CHANCE * chance + _LEAST_EXPLAINED and not 0 < copies < _ENOUGH_TO_TELL:
                continue
            gains[graph] = max(real - chance, _LEAST_EXPLAINED)
        all_rules.append(rules.with_columns(graph=graph))
        all_firings.append(_fire(paths, rules, folds if graph == TARGET else None))
    firings = pl.concat(all_firings)
    triples = (
        pl.concat([facts, firings.select(COLUMNS)])
        .unique()
        .join(facts.with_columns(fold=folds), on=COLUMNS, how="left")
        .sort(COLUMNS)
        .with_row_index("candidate")
    )
    return Proposals(
        world,
        np.ascontiguousarray(triples.select(COLUMNS).to_numpy()),
        triples["fold"].fill_null(_UNSTATED).to_numpy(),
        pl.concat(all_rules),
        firings.join(triples.drop("fold"), on=COLUMNS).drop(COLUMNS).sort("candidate", "rule"),
        gains,
    )


def _with_namesakes(rules: pl.DataFrame, world: AlignedGraphs, graph: int) -> pl.DataFrame:
    """A source's relation may always imply the target's of that name. The target's own does not imply itself."""
    relation = world.graphs[TARGET].relations.find_all(world.graphs[graph].relations.series)
    roles = 2 * np.flatnonzero(relation >= 0)
    key = [*BODY, "relation"]
    namesakes = pl.DataFrame([roles, np.full_like(roles, NO_ROLE), relation[relation >= 0]], key).cast(
        pl.Int32
    )
    others = rules.select(key).join(namesakes, on=key, how="anti").with_columns(same_name=False)
    return (others if graph == TARGET else pl.concat([others, namesakes.with_columns(same_name=True)])).sort(
        key
    )


def _fire(paths: pl.DataFrame, rules: pl.DataFrame, folds: Ints | None) -> pl.DataFrame:
    """`folds` are those of the facts that the paths walk, if these can be hidden."""
    paths = paths.join(rules, on=BODY, how="semi", maintain_order="left")
    counts = {f"paths_{fold}": pl.len() for fold in range(FOLDS + 1)}
    if folds is not None:
        paths = paths.with_columns(a=folds[paths["first"].to_numpy()], b=folds[paths["second"].to_numpy()])
        counts = {
            name: ((pl.col("a") != fold) & (pl.col("b") != fold)).sum() for fold, name in enumerate(counts)
        }
    cases = paths.group_by(*PAIR, *BODY).agg(pl.col("first", "second").first(), **counts)
    return cases.join(rules.drop("same_name"), on=BODY).drop(BODY)


def view(candidates: Proposals, fold: int) -> CandidateRows:
    """Nothing here but `hidden` depends on the facts that the fold hides."""
    rule, candidate, triples = candidates.rule, candidates.candidate, candidates.triples
    hidden = candidates.hidden_in == fold
    kept = (candidates.hidden_in != _UNSTATED) & ~hidden
    degree = np.bincount(triples[kept, ::2].ravel(), minlength=len(candidates.world.names))
    ends = ((degree[triples[:, 0]] > 0).astype(np.int8) + (degree[triples[:, 2]] > 0))[candidate]
    paths = candidates.firings[f"paths_{fold}"].to_numpy().astype(np.int32) * (ends > 0)
    count = len(candidates.rules)
    support = np.bincount(rule[(paths > 0) & kept[candidate]], minlength=count).astype(float)
    cases = np.bincount(rule[(paths > 0) & (ends == 2)], minlength=count).astype(float)
    holds = (support >= LEAST_SUPPORT[candidates.length]) & (
        support / (cases + DOUBT) >= LEAST_CONFIDENCE[candidates.length]
    )
    # A relation with few cases is expected to carry over as well as the source's other namesakes do.
    same_name, graph = candidates.rules["same_name"].to_numpy(), candidates.rules["graph"].to_numpy()
    usual = np.bincount(graph, support * same_name) / (np.bincount(graph, cases * same_name) + DOUBT)
    share = 1 if fold == WHOLE else 1 - 1 / FOLDS
    confidence = ((support + DOUBT * usual[graph] * same_name) / (cases + DOUBT) / share).clip(1e-3, 0.98)
    paths *= (holds | same_name)[rule]
    proposed = np.bincount(candidate[paths > 0], minlength=len(triples)) > 0
    return CandidateRows(kept, hidden, proposed & ~kept, degree, paths, confidence, support, share)
