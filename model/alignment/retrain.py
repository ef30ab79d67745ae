"""Train the bundled matcher: python -m model.alignment.retrain --data DIR

It aligns pairs of graphs whose truth is known, learns from the rounds, and repeats with what it has learnt.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from kgserve.arrays import Floats, Ints
from model.alignment.matcher import SIGNALS, WEIGHTS, Matcher, inputs_of
from model.alignment.rounds import describe
from model.alignment.trials import Trial, dbp5l
from model.bundled.corpus import SOURCES, Corpus
from model.learning.optimiser import AdamW, falling_rate

_PASSES, _STEPS, _BATCH, _LEARNING_RATE, _DECAY = 3, 6000, 256, 0.004, 0.05
_WIDTHS = (len(SIGNALS), 64, 32, 1)
# From each round: this many entities, each with the true pair and the best of the others.
_ENTITIES, _CHOICES = 400, 10
_SMALL_GRAPHS = 10
_ABSENT, _LEAST_FREE = -40.0, 1e-4


class Lessons(NamedTuple):
    """table: `[n, _CHOICES, len(SIGNALS)]`. offset: `[n, _CHOICES]`. answer: `[n]`, or `_CHOICES` for none."""

    table: Floats
    offset: Floats
    answer: Ints


def trials(corpus: Corpus, seed: int) -> Iterator[tuple[Trial, float]]:
    """Each with the share of its pairs that is given. None has Japanese, Spanish or Chinese DBpedia."""

    def shares(name: str, facts: tuple[float, float], entities: float) -> Trial:
        frame = corpus.read(SOURCES[name])
        return Trial.by_name(frame, frame).thinned(facts, entities, seed)

    greek, french, small = (dbp5l(corpus, *codes) for codes in (("el", "en"), ("en", "fr"), ("el", "fr")))
    topics = Trial.by_name(
        *(corpus.read(f"aminer/{topic}.tsv") for topic in ("Semantic_Web", "Web_Services"))
    )
    for trial, given in (
        (greek, 0.3),
        (greek.swapped().thinned((1, 1), 0.9, seed), 0.1),
        (french.thinned((1, 1), 0.9, seed), 0.3),
        (french.swapped().thinned((1, 1), 0.95, seed), 0.01),
        (french.swapped().thinned((0.25, 1), 0.9, seed), 0.5),
        (greek.thinned((0.4, 1), 1, seed), 0.05),
        (small.swapped().thinned((1, 1), 0.85, seed), 0.03),
        (shares("wikitopics-art", (0.8, 0.6), 0.8), 0.1),
        (shares("wikitopics-org", (0.9, 0.9), 0.6), 0.3),
        (shares("codex-m", (0.3, 0.6), 0.4), 0.05),
        (shares("WN18RR_v2", (0.9, 0.8), 0.9), 0.2),
        (shares("nell_v3", (0.5, 0.9), 0.8), 0.05),
        (shares("fb237_v2", (1, 1), 0.9), 0.02),
        (shares("kinships", (0.2, 0.3), 0.8), 0.1),
        (topics, 0.5),
        *((_small(seed, number), 0.2) for number in range(_SMALL_GRAPHS)),
    ):
        yield trial.opaque(seed=seed), given
    for trial in (
        french.thinned((1, 1), 0.85, seed),
        french.swapped().thinned((0.15, 1), 0.9, seed),
        small.thinned((0.6, 1), 0.9, seed),
        shares("wikitopics-edu", (0.4, 0.7), 0.8),
        topics,
        topics.respelt(lambda name: name.str.to_uppercase()),
        topics.respelt(lambda name: name.str.replace(r"^(\w)\w+", "$1.")),
        shares("nell_v2", (0.6, 0.8), 0.9).respelt(lambda name: name.str.head(-1)),
        french.swapped().disjoint(seed),
        shares("nell_v4", (1, 1), 1).disjoint(seed),
    ):
        yield trial, 0


def _small(seed: int, number: int) -> Trial:
    """Two shares of a random graph of a few hundred entities, in which each relation has a few usual tails or none."""
    generator = np.random.default_rng((seed, number))
    size, relations = generator.integers((60, 2), (500, 8))
    relation = generator.integers(relations, size=size * generator.integers(3, 8))
    tails = np.where(generator.random(relations) < 0.4, size, generator.integers(5, 40, relations))[relation]
    tail = generator.integers(tails) + (tails < size) * size * (relation + 1)
    frame = pl.DataFrame(
        {"head": generator.integers(size, size=len(tail)), "relation": relation, "tail": tail}
    )
    own, theirs, entities = generator.uniform((0.3, 0.6, 0.7), 1.1)
    return Trial.by_name(frame.cast(pl.String), frame.cast(pl.String)).thinned((own, theirs), entities, seed)


def lessons(
    trial: Trial, given: float, matcher: Matcher, generator: np.random.Generator
) -> Iterator[Lessons]:
    aligner, true, judged = trial.start(given, int(generator.integers(2**31)))
    for each in aligner.rounds(matcher):
        entities = np.unique(each.scores.left[judged[each.scores.left]])
        rows = np.isin(each.scores.left, generator.permutation(entities)[:_ENTITIES])
        scores, room = each.scores.take(rows), np.log(each.free[rows].clip(min=_LEAST_FREE))
        right = np.isin(scores.keys, true)
        pairs = scores._replace(value=np.where(right, np.inf, scores.value + room)).best(_CHOICES)
        kept = np.searchsorted(scores.keys, pairs.keys)
        odds, signals = describe(each.structure, each.priors, pairs)
        _, firsts, row = np.unique(pairs.left, return_index=True, return_inverse=True)
        column = np.arange(len(row)) - firsts[row]
        table = np.zeros((len(firsts), _CHOICES, len(SIGNALS)), np.float32)
        offset, answer = np.full(table.shape[:2], _ABSENT, np.float32), np.full(len(firsts), _CHOICES)
        table[row, column], start = inputs_of(signals)
        offset[row, column] = odds + room[kept] + start
        answer[row[right[kept]]] = column[right[kept]]
        yield Lessons(table, offset, answer)


def fit(all_lessons: list[Lessons]) -> Matcher:
    table, offset, answer = (
        torch.from_numpy(np.concatenate(each)) for each in zip(*all_lessons, strict=True)
    )
    sample = table[::16][offset[::16] > _ABSENT]
    centre, spread = sample.mean(0), sample.std(0) + 0.02
    torch.manual_seed(0)
    layers = [torch.nn.Linear(*shape) for shape in pairwise(_WIDTHS)]
    network = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    optimiser = AdamW(network.parameters(), decay=_DECAY)
    for step in range(_STEPS):
        rows = torch.randint(len(answer), (_BATCH,))
        scores = offset[rows] + network((table[rows] - centre) / spread)[..., 0]
        torch.nn.functional.cross_entropy(torch.nn.functional.pad(scores, (0, 1)), answer[rows]).backward()
        optimiser.step(falling_rate(_LEARNING_RATE, step, _STEPS))
    with torch.no_grad():
        layers[0].weight.div_(spread)
        layers[0].bias.sub_(layers[0].weight @ centre)
        return Matcher(tuple(torch.vstack([each.weight.T, each.bias]).numpy() for each in layers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public graphs")
    corpus, generator = Corpus(parser.parse_args().data), np.random.default_rng(0)
    matcher, earlier = Matcher(), list[Lessons]()
    for seed in range(_PASSES):
        latest = [
            each
            for trial, given in trials(corpus, seed)
            for each in lessons(trial, given, matcher, generator)
        ]
        matcher, earlier = fit(earlier[::2] + latest), latest
        matcher.save(WEIGHTS)
        print(
            f"Pass {seed + 1} learnt from {sum(len(each.answer) for each in latest):,} entities.", flush=True
        )


if __name__ == "__main__":
    main()
