"""Entity alignment: accuracy on DBP15K, graphs that have nothing to align, and growth with size."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl

from benchmarks.common import header, parse_arguments, row
from kgserve.client import Client
from kgserve.graph import COLUMNS
from model.alignment.aligner import accepted
from model.alignment.pairs import Pairs, balance
from model.alignment.trials import Trial, dbp5l, entities_of
from tests.support.processes import KGSERVE, Server


def dbp15k(corpus, name):
    """Under its own IRIs, with the machine-translated names as labels."""

    def read(file, *columns):
        path, schema = corpus.folder / f"dbp15k/{name}/{file}.tsv.gz", dict.fromkeys(columns, pl.String)
        return pl.read_csv(path, separator="\t", has_header=False, quote_char=None, schema=schema)

    iris = pl.concat(read(f"ent_ids_{side}", "id", "iri") for side in (1, 2))

    def named(*columns):
        return pl.col(*columns).replace_strict(iris["id"], iris["iri"])

    left, right = (read(f"triples_{side}", *COLUMNS).with_columns(named("head", "tail")) for side in (1, 2))
    labels = read("translated_names", "name", "label").with_columns(named("name"))
    return Trial(
        left, right, read("ref_ent_ids", "left", "right").select(named("left", "right")), (labels, labels)
    )


def measure(trial, given):
    """Of the pairs that were not given. An accepted pair counts if its first entity has a counterpart."""
    start = time.process_time()
    aligner, true, _ = trial.start(given)
    last, test = aligner.run(), Pairs.of(np.setdiff1d(true, aligner.known.same))
    seconds, found = time.process_time() - start, accepted(last).joined(aligner.equal_names)
    judged = found.take(np.isin(found.left, test.left))
    right = np.isin(judged.keys, test.keys)
    # Papers rank only the test entities against each other.
    among = last.scores.take(np.isin(last.scores.left, test.left) & np.isin(last.scores.right, test.right))
    hits = [
        np.isin(each.best(1).keys, test.keys).sum() / len(test.left)
        for each in (last.chances, balance(among)[0])
    ]
    return (
        2 * right.sum() / (len(right) + len(test.left)),
        right.mean(),
        judged.value.mean(),
        *hits,
        round(seconds),
    )


def accuracy(corpus):
    header("", "Pair F1", "Precision", "Expected", "Hits@1 among all", "Hits@1 as in papers", "CPU s")
    for name in ("ja_en", "zh_en"):
        trial = dbp15k(corpus, name)
        row(f"{name}, opaque names, 30% given", *measure(trial.opaque(), 0.3))
        row(f"{name}, opaque names, 1% given", *measure(trial.opaque(), 0.01))
        row(f"{name}, translated names", *measure(trial.opaque(keep_labels=True), 0))
        row(f"{name}, own IRIs", *measure(Trial(trial.left, trial.right, trial.truth), 0))


def numbered(frame, order):
    """Entities counted from 0: as they first appear, by falling degree, or by name."""
    ends = frame.select(name=pl.concat_list("head", "tail")).explode("name")["name"]
    by_degree = ends.value_counts().sort("count", "name", descending=True)["name"]
    names = {"appearance": ends.unique(maintain_order=True), "degree": by_degree, "name": entities_of(frame)}[
        order
    ]
    return frame.with_columns(
        pl.col("head", "tail").replace_strict(names, pl.Series(map(str, range(len(names)))))
    )


def unrelated(corpus):
    header("Graphs", "Entities of the smaller", "Accepted pairs")
    files = {
        "CoDEx-S": "codex/codex-s/train.tsv",
        "FB15k-237 v2": "grail/fb237_v2/train.txt",
        "WN18RR v1": "grail/WN18RR_v1/train.txt",
        "NELL v1": "grail/nell_v1/train.txt",
        "UMLS": "umls/train.tsv",
        "Kinships": "kinships/train.tsv",
        "AMiner": "aminer/Data_Mining.tsv",
    }
    graphs = {name: corpus.read(file) for name, file in files.items()}
    for names in (
        ("CoDEx-S", "WN18RR v1"),
        ("FB15k-237 v2", "NELL v1"),
        ("UMLS", "Kinships"),
        ("AMiner", "NELL v1"),
    ):
        for order in (None, "appearance", "degree", "name"):
            frames = [numbered(graphs[name], order) if order else graphs[name] for name in names]
            aligner = Trial.by_name(*frames).start()[0]
            pairs = accepted(aligner.run()).joined(aligner.equal_names)
            title = " and ".join(names) + (f", numbered by {order}" if order else "")
            row(title, min(len(aligner.left), len(aligner.right)), len(pairs.left))
    aligner = dbp5l(corpus, "es", "en").disjoint().start()[0]
    row(
        "Two halves of Spanish DBpedia",
        min(len(aligner.left), len(aligner.right)),
        len(accepted(aligner.run()).left),
    )


def scale(corpus):
    """Copies of ja-en that share their relations, as one pair of graphs. Run it alone: the peak is the process's."""
    header("Copies", "Entities", "Triples", "Pair F1", "CPU s", "Peak so far, GB")
    one = dbp15k(corpus, "ja_en")
    for copies in (1, 10):
        left, right, truth = (
            pl.concat(frame.with_columns(pl.exclude("relation") + f"/{copy}") for copy in range(copies))
            for frame in (one.left, one.right, one.truth)
        )
        f1, *_, seconds = measure(Trial(left, right, truth).opaque(), 0.3)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        row(
            copies,
            len(entities_of(left)) + len(entities_of(right)),
            len(left) + len(right),
            f1,
            seconds,
            peak,
        )


def timing(corpus):
    """Wall seconds for ja-en with opaque names and 30% of the pairs given, once the server is warm."""
    trial = dbp15k(corpus, "ja_en").opaque()
    given = trial.truth.sample(fraction=0.3, seed=0).drop_nulls()
    with tempfile.TemporaryDirectory() as name:
        first, second, known = files = [Path(name, f"{each}.tsv") for each in ("ja", "en", "known")]
        for file, frame in zip(files, (trial.left, trial.right, given), strict=True):
            frame.write_csv(file, separator="\t", include_header=False)
        command = [KGSERVE, "align", first, second, "--alignment", known, "-o", Path(name, "pairs.tsv")]
        header("HTTP, stored graphs", "Client, from files", "Command line")
        with Server(Path(name, "log"), data=Path(name, "store")) as server, Client(server.url) as client:
            server.wait_until_ready()
            *ids, pairs = client.job(client.align(first, second, alignments=[known]).job).graphs
            request = {"graphs": ids, "alignments": [pairs]}
            ways = (
                lambda: server.client().post("/align?wait=300", json=request).raise_for_status(),
                lambda: client.align(first, second, alignments=[known]),
                lambda: subprocess.run(command, check=True, capture_output=True),
            )
            row(*(timeit(way, number=1) for way in ways))


PARTS = {part.__name__: part for part in (accuracy, unrelated, scale, timing)}

if __name__ == "__main__":
    corpus, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        PARTS[part](corpus)
