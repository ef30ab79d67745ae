"""Pairs as links, each with the reasons for it."""

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints
from kgserve.graph import COLUMNS
from kgserve.links import Row, describe_triples, shown
from kgserve.replies.transfer import BY_NAME, GIVEN, SAME_AS
from model.alignment.aligner import Aligner
from model.alignment.pairs import Pairs
from model.alignment.rounds import Round
from model.alignment.translation import GUESS_WEIGHT

_MOST_NEIGHBOURS, _LEAST_MATCH = 3, 0.25
_LEAST_LIKENESS = 0.3
# A score is a log-odds, and JSON has no infinity.
_SUREST = 1e-6


def describe_pairs(aligner: Aligner, pairs: Pairs, last: Round | None) -> list[Row]:
    """A row for each of `pairs`, whose values are probabilities. The likeliest come first, and the given last."""
    given = np.isin(pairs.keys, aligner.known.same)
    reasons: list[list[Row]] = [[] for _ in given]
    for row in np.flatnonzero(given).tolist():
        reasons[row].append(_reason(GIVEN, "Given", 1, 1))
    for row in np.flatnonzero(np.isin(pairs.keys, aligner.equal_names.keys)).tolist():
        reasons[row].append(_reason(BY_NAME, "Equal names", len(aligner.equal_names.left), 1))
    if last is not None:
        found = np.flatnonzero(~np.isin(pairs.keys, aligner.settled.same))
        for row, reason in [*_by_name(pairs.take(found), last), *_by_neighbours(pairs.take(found), last)]:
            reasons[found[row]].append(reason)
    own, theirs = aligner.left.labelled.entities, aligner.right.labelled.entities
    chance = pairs.value.clip(_SUREST, 1 - _SUREST)
    columns = {
        "head": own.names.take(pairs.left),
        "relation": [SAME_AS] * len(given),
        "tail": theirs.names.take(pairs.right),
        "head_label": own.take(pairs.left),
        "tail_label": theirs.take(pairs.right),
        "score": np.log(chance / (1 - chance)).tolist(),
        "probability": pairs.value.tolist(),
        "known": given.tolist(),
        "explanation": reasons,
    }
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return [rows[row] for row in np.lexsort((-pairs.value, given))]


def _reason(rule: str, text: str, support: float, confidence: float) -> Row:
    return {
        "path": [],
        "text": text,
        "rule": rule,
        "support": round(support),
        "confidence": float(confidence),
    }


def _by_name(pairs: Pairs, last: Round) -> list[tuple[int, Row]]:
    likeness = last.priors.likeness.of(pairs)
    support, confidence = last.priors.record(pairs, likeness)
    return [
        (row, _reason(BY_NAME, f"Names {likeness[row]:.0%} alike", support[row], confidence[row]))
        for row in np.flatnonzero(likeness >= _LEAST_LIKENESS).tolist()
    ]


def _by_neighbours(pairs: Pairs, last: Round) -> list[tuple[int, Row]]:
    """The most telling edges that the two entities share, as a path from one to the other."""
    structure, shared = last.structure, last.structure.shared(pairs)
    left, right, translation = structure.left, structure.right, structure.translation
    roles, chance = (
        (left.edges.role[shared.left], right.edges.role[shared.right]),
        structure.matches.value[shared.match],
    )
    support: Floats = translation.edges[roles]
    confidence = (support / (translation.left.edges[roles[0]] + GUESS_WEIGHT)).clip(max=1)
    worth = chance * confidence / np.sqrt(left.edges.rivals[shared.left] * right.edges.rivals[shared.right])
    chosen: Ints = (
        pl.DataFrame({"pair": shared.pair, "match": shared.match, "worth": worth, "chance": chance})
        .with_row_index()
        .filter(
            (pl.col("chance") >= _LEAST_MATCH) | (pl.col("chance") == pl.col("chance").max().over("pair"))
        )
        .sort("pair", -pl.col("worth"), "index")
        .unique(["pair", "match"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("pair") < _MOST_NEIGHBOURS)["index"]
        .to_numpy()
    )
    facts = (
        describe_triples(side.labelled, side.graph.with_mirrors().triples[side.edges.fact[edges[chosen]]])
        for side, edges in ((left, shared.left), (right, shared.right))
    )
    return [
        (
            shared.pair[row],
            _path(own, theirs, roles[0][row] & 1, roles[1][row] & 1, support[row], confidence[row]),
        )
        for row, own, theirs in zip(chosen, *facts, strict=True)
    ]


def _path(
    own: Row, theirs: Row, own_is_tail: int, theirs_is_tail: int, support: float, confidence: float
) -> Row:
    """`own` is a fact of the pair's first entity, and `theirs` one of the second."""
    (start, near), (end, far) = (
        ("tail", "head") if each else ("head", "tail") for each in (own_is_tail, theirs_is_tail)
    )
    first, second = shown(own, "relation"), shown(theirs, "relation")
    arrows = (
        f"<-[{first}]-" if own_is_tail else f"-[{first}]->",
        f"-[{second}]->" if theirs_is_tail else f"<-[{second}]-",
    )
    text = f"{shown(own, start)} {arrows[0]} {shown(own, near)} = {shown(theirs, far)} {arrows[1]} {shown(theirs, end)}"
    atoms = (
        f"{first}({'A, X' if own_is_tail else 'X, A'})",
        f"{second}({'B, Y' if theirs_is_tail else 'Y, B'})",
    )
    rule = f"{atoms[0]} & {SAME_AS}(A, B) & {atoms[1]} => {SAME_AS}(X, Y)"
    match = {"head": own[near], "relation": SAME_AS, "tail": theirs[far]}
    match |= {"head_label": own.get(f"{near}_label"), "tail_label": theirs.get(f"{far}_label")}
    steps = (own, match, theirs)
    reason = _reason(rule, text, support, confidence) | {
        "path": [[step[each] for each in COLUMNS] for step in steps]
    }
    if "head_label" in own or "head_label" in theirs:
        reason["labels"] = [[step.get(f"{each}_label") for each in COLUMNS] for step in steps]
    return reason
