"""What the models' benchmarks share."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kgserve.graph import Graph
from kgserve.memory import keep_freed_memory
from kgserve.options import EmbedOptions
from model.bundled.corpus import BENCHMARKS, Corpus
from model.embed.job import embed_graph
from model.learning.devices import resolve_device
from model.predictor.answering import Predictor
from model.results import EmbedSummary
from model.vectors.served import ServedVectors

HETIONET = "hetionet-part/triples.tsv.gz"


def parse_arguments(description, *parts):
    """`--data DIR`, and optionally the names of the parts to run."""
    keep_freed_memory()  # as the server and the command line do
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public graphs")
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of: {', '.join(parts)}")
    arguments = parser.parse_args()
    return Corpus(arguments.data), arguments.parts


def load_split(corpus, name):
    """A benchmark's graph, and its hidden facts (validation and test files together)."""
    graph, *hidden = BENCHMARKS[name]
    return Graph.from_frame(corpus.read(graph)), Graph.from_frame(corpus.read(*hidden))


def films(corpus):
    """MetaQA's facts about the films of 2000 to 2009."""
    facts = corpus.read("metaqa/kb.tsv.gz")
    in_decade = facts.filter(pl.col("relation") == "release_year", pl.col("tail").str.contains(r"^200\d$"))
    return facts.join(in_decade, on="head", how="semi").unique().sort(pl.all()).rows()


@dataclass(frozen=True)
class Embedded:
    predictor: Predictor
    summary: EmbedSummary
    seconds: float
    folder: Path

    @property
    def served(self) -> ServedVectors:
        return ServedVectors.open(self.folder, self.predictor.snapshot)


@contextmanager
def embedded(
    graph, *, labels=None, validation=None, model=None, previous=None, **options
) -> Iterator[Embedded]:
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.perf_counter()
        summary = embed_graph(
            graph,
            folder,
            options=EmbedOptions(**options),
            labels=labels,
            validation=validation,
            model=model,
            previous=previous,
            device=resolve_device("auto"),
        )
        yield Embedded(Predictor.open(folder), summary, time.perf_counter() - start, folder)


def median_seconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def row(*cells):
    """Print a row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
