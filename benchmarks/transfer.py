"""Multi-source transfer: F1 against the complete target as in the MSGT-GNN paper, and tail ranking."""

import os
import resource
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice, permutations
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import embedded, header, parse_arguments, row
from kgserve.graph import COLUMNS, Graph
from model.bundled import GENERAL, bundled_models
from model.morse.weights import Weights
from model.transfer.alignment import TARGET, GivenPairs, align
from model.transfer.completion import final_scores, transfer
from model.transfer.deciding import decide
from model.transfer.msgt_scores import Msgt
from model.transfer.options import TransferOptions
from model.transfer.scoring import Selection

SEEDS = range(int(os.environ.get("SEEDS", 3)))
MATURITY, MATURITIES = 0.4, (0.2, 0.4, 0.6, 0.8)
LANGUAGES = ("el", "en", "es", "fr", "ja")
HEADLINE = {"ja": ("en", "fr", "es"), "es": ("en", "fr", "ja")}
TOPICS = ("Data_Mining", "Database_Systems", "Machine_Learning", "Information_Retrieval")
RANKED = 400
# The predictor's probability is given that the question has an answer, which about this share do.
PREDICTED = 0.1


@dataclass(frozen=True)
class Setting:
    """`graphs` starts with the complete target."""

    name: str
    graphs: dict[str, Graph]
    alignments: list[GivenPairs]

    @property
    def truth(self):
        return next(iter(self.graphs.values()))

    def with_target(self, target):
        return self.graphs | {next(iter(self.graphs)): target}

    def young(self, maturity, seed):
        facts = self.truth.to_frame()
        rows = np.random.default_rng(seed).permutation(len(facts))[: round(maturity * len(facts))]
        return self.with_target(Graph.from_frame(facts[rows], symmetric=self.truth.symmetric))

    def align(self, graphs):
        return align(graphs, self.alignments, by_name=not self.alignments)

    def f1(self, *frames):
        estimate = (
            Graph.from_frame(pl.concat(frames), symmetric=self.truth.symmetric).with_mirrors().to_frame()
        )
        truth = self.truth.with_mirrors().to_frame()
        return 2 * len(estimate.join(truth, on=COLUMNS)) / (len(estimate) + len(truth))


def names(corpus, file):
    return pl.Series((corpus.folder / "dbp5l" / file).read_text().rstrip("\n").split("\n"))


def language(corpus, code, parts=("train", "val", "test")):
    numbers = corpus.read(*(f"dbp5l/kg/{code}-{part}.tsv" for part in parts)).cast(pl.Int64)
    entities = names(corpus, f"entity/{code}.tsv")
    tables = {"head": entities, "relation": names(corpus, "relations.txt"), "tail": entities}
    return Graph.from_frame(pl.DataFrame({name: tables[name].gather(numbers[name]) for name in COLUMNS}))


def dbp5l(corpus, target, sources):
    alignments = []
    for codes in permutations((target, *sources), 2):
        path = corpus.folder / f"dbp5l/seed_alignlinks/{'-'.join(codes)}.tsv"
        if path.exists():
            numbers = np.loadtxt(path).astype(int)
            head, tail = (
                names(corpus, f"entity/{code}.tsv").gather(numbers[:, i]) for i, code in enumerate(codes)
            )
            pairs = Graph.from_frame(pl.DataFrame({"head": head, "relation": "sameAs", "tail": tail}))
            alignments.append(GivenPairs(path.stem, pairs, *codes))
    return Setting(f"→ {target}", {code: language(corpus, code) for code in (target, *sources)}, alignments)


def aminer(corpus):
    graphs = {
        topic: Graph.from_frame(corpus.read(f"aminer/{topic}.tsv"), symmetric=["coauthor"])
        for topic in TOPICS
    }
    return Setting("AMiner", graphs, [])


def headline_settings(corpus):
    return [dbp5l(corpus, target, sources) for target, sources in HEADLINE.items()]


def baselines(setting, world):
    copies = []
    for graph, indexed in zip(world.graphs, world.indexed, strict=True):
        frame = replace(world, graphs=[graph]).to_frame(indexed.triples)
        copies.append(frame.with_columns(inside=indexed.triples[:, ::2].max(1) < len(world.members[TARGET])))
    union = pl.concat(copies)
    return {
        "No transfer": setting.f1(copies[TARGET].drop("inside")),
        "Union": setting.f1(union.drop("inside")),
        "Union within the target's entities": setting.f1(union.filter("inside").drop("inside")),
    }


def measure(setting, maturity, seed):
    """Each method and its F1, as it is asked for. They share one selector, and take the steps of `transfer`."""
    world = setting.align(setting.young(maturity, seed))
    yield from baselines(setting, world).items()
    selection, options = Selection(world, seed), TransferOptions(maturity=maturity, seed=seed)
    alone = options.model_copy(update={"method": "msgt"})

    def trained(**variant):
        weights = Weights.load(bundled_models()[GENERAL])
        return Msgt(selection.candidates, selection.trial.view, weights, seed=seed, **variant)

    def f1(msgt, options):
        added = decide(selection, final_scores(selection, msgt, options), options).links.triples
        return setting.f1(world.graphs[TARGET].to_frame(), world.to_frame(added))

    msgt = trained()
    yield "Default", f1(msgt, options)
    yield "MSGT-GNN alone", f1(msgt, alone)
    yield "Default, maturity not given", f1(msgt, TransferOptions(seed=seed))
    yield "Default without MSGT-GNN", f1(None, options)
    yield "Intra-graph only", f1(trained(cross_graph=False), alone)
    yield "Union-graph GNN", f1(trained(cross_graph=False, union=True), alone)


def over_seeds(setting, maturity, methods=None):
    """For the first `methods`, or all."""
    results = defaultdict(list)
    for seed in SEEDS:
        for method, f1 in islice(measure(setting, maturity, seed), methods):
            results[method].append(f1)
    return results


def headline(corpus):
    for setting in [*headline_settings(corpus), aminer(corpus)]:
        header(f"{setting.name}, maturity {MATURITY}", "Mean F1", *(f"Seed {seed}" for seed in SEEDS))
        for method, f1s in over_seeds(setting, MATURITY).items():
            row(method, np.mean(f1s), *f1s)


def maturity(corpus):
    """Also draws transfer-maturity.svg in the working directory."""
    from matplotlib.figure import Figure

    settings, figure = [aminer(corpus), *headline_settings(corpus)], Figure((11, 3.6), layout="constrained")
    for setting, axes in zip(settings, figure.subplots(1, len(settings), sharey=True), strict=True):
        results = [over_seeds(setting, each, methods=6) for each in MATURITIES]
        header(setting.name, *(f"{each}" for each in MATURITIES))
        for method in results[0]:
            means = [np.mean(each[method]) for each in results]
            row(method, *means)
            axes.plot(MATURITIES, means, marker="o", label=method)
        axes.set(title=setting.name, xlabel="Maturity", xticks=MATURITIES)
    figure.axes[0].set_ylabel("F1")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(Path("transfer-maturity.svg"), metadata={"Date": None})


def useless(corpus):
    """A copy of en with its tails shuffled, aligned just as en is."""
    header("Target", "Seed", "F1", "With the shuffled source", "Weights")
    for setting in headline_settings(corpus):
        shuffled = setting.graphs["en"].to_frame().with_columns(pl.col("tail").shuffle(seed=0))
        more = [
            GivenPairs(
                f"{each.id}-shuffled",
                each.pairs,
                *(code.replace("en", "shuffled") for code in (each.head_in, each.tail_in)),
            )
            for each in setting.alignments
            if "en" in (each.head_in, each.tail_in)
        ]
        for seed in SEEDS:
            graphs, options = setting.young(MATURITY, seed), TransferOptions(maturity=MATURITY, seed=seed)
            plain = transfer(graphs, setting.alignments, options=options)
            noisy = transfer(
                graphs | {"shuffled": Graph.from_frame(shuffled)}, setting.alignments + more, options=options
            )
            weights = ", ".join(f"{source.id} {source.weight:.3f}" for source in noisy.summary.sources)
            row(setting.name, seed, *(setting.f1(each.graph.to_frame()) for each in (plain, noisy)), weights)


def job(corpus):
    """Run this part alone, as the peak memory is that of the process."""
    header("Target", "Added", "F1", "Expected F1", "Transfer, s", "Embedding, s", "CPU, s", "Peak so far, GB")
    for setting in headline_settings(corpus):
        graphs, start, cpu = setting.young(MATURITY, 0), time.perf_counter(), time.process_time()
        done = transfer(graphs, setting.alignments, options=TransferOptions(maturity=MATURITY))
        seconds = time.perf_counter() - start
        with embedded(done.graph) as output:
            f1s = setting.f1(done.graph.to_frame()), done.summary.estimate.f1
            times = (round(each) for each in (seconds, output.seconds, time.process_time() - cpu))
            row(
                setting.name,
                done.summary.added,
                *f1s,
                *times,
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
            )


def ranking(corpus):
    """The target is the training file, and the other four languages are whole. Ties count against the answer.

    A tail's score is the selector's odds, if it is a candidate, plus the completed graph's prediction.
    """
    header("Target", "Filtered MRR", "Unfiltered MRR", "Copying, filtered", "Copying, unfiltered")
    table = []
    for code in LANGUAGES:
        setting = dbp5l(corpus, code, [other for other in LANGUAGES if other != code])
        graphs = setting.with_target(language(corpus, code, ["train"]))
        world, test = (
            setting.align(graphs),
            language(corpus, code, ["test"]).to_frame().sample(RANKED, seed=0),
        )
        selection, options = Selection(world), TransferOptions()
        added = world.to_frame(decide(selection, selection.final.scores, options).links.triples)
        stated = graphs[code].to_frame()
        scored = world.to_frame(selection.final.triples).with_columns(score=np.exp(selection.final.scores))
        copies = pl.concat(
            replace(world, graphs=[graph]).to_frame(indexed.triples)
            for graph, indexed in zip(world.graphs[1:], world.indexed[1:], strict=True)
        )
        votes = copies.filter(pl.col("tail").is_in(world.names.filter(world.eligible).implode()))
        votes = votes.group_by(COLUMNS).agg(score=pl.len().cast(pl.Float64))
        with embedded(Graph.from_frame(pl.concat([stated, added]))) as output:
            ours = pl.concat([scored, predictions(output.predictor, test)], how="vertical_relaxed")
        ours = ours.group_by(COLUMNS).agg(pl.col("score").sum())
        table.append(
            [*reciprocal_ranks(ours, test, stated, setting), *reciprocal_ranks(votes, test, stated, setting)]
        )
        row(code, *table[-1])
    row("Mean", *np.mean(table, 0))


def predictions(predictor, test):
    questions = np.unique(predictor.graph.find_triples(test)[:, :2], axis=0)
    found = [
        predictor.predict(head, relation, None, k=100)
        for head, relation in questions[questions.min(1) >= 0].tolist()
    ]
    return pl.concat(
        predictor.graph.to_frame(each.triples).with_columns(score=PREDICTED * each.probability)
        for each in found
    )


def reciprocal_ranks(scored, test, stated, setting):
    """Filtered and unfiltered means. A tail without a score counts as never found; stated tails are not answers."""
    scored = scored.join(stated, on=COLUMNS, how="anti")
    answers = test.with_row_index("question").join(scored, on=COLUMNS)
    rivals = answers.join(scored, on=["head", "relation"]).filter(
        pl.col("score_right") >= pl.col("score"), pl.col("tail_right") != pl.col("tail")
    )
    wrong = rivals.join(
        setting.truth.to_frame(), left_on=["head", "relation", "tail_right"], right_on=COLUMNS, how="anti"
    )
    return [
        float(
            (1 / (1 + np.bincount(each["question"], minlength=len(test))[answers["question"]])).sum()
            / len(test)
        )
        for each in (wrong, rivals)
    ]


PARTS = {part.__name__: part for part in (job, headline, maturity, useless, ranking)}

if __name__ == "__main__":
    corpus, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        PARTS[part](corpus)
