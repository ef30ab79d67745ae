"""Multi-source transfer: F1 against the complete target as in the MSGT-GNN paper, and tail ranking."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from benchmarks.common import embedded, header, parse_arguments, row
from kgserve.graph import COLUMNS, Graph
from kgserve.transfer_options import TransferOptions
from model.alignment.given import GivenPairs
from model.alignment.trials import dbp5l_facts, dbp5l_pairs
from model.bundled import GENERAL, bundled_models
from model.morse.weights import Weights
from model.transfer.alignment import TARGET, align
from model.transfer.completion import final_scores, transfer
from model.transfer.deciding import decide
from model.transfer.msgt_scores import Msgt
from model.transfer.scoring import Selection

SEEDS = range(int(os.environ.get("SEEDS", 1)))
MATURITY, MATURITIES = 0.4, (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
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

    def align(self, graphs, **options):
        return align(graphs, self.alignments, TransferOptions(**options))

    def f1(self, *frames):
        estimate = (
            Graph.from_frame(pl.concat(frames), symmetric=self.truth.symmetric).with_mirrors().to_frame()
        )
        truth = self.truth.with_mirrors().to_frame()
        return 2 * len(estimate.join(truth, on=COLUMNS)) / (len(estimate) + len(truth))


def language(corpus, code, parts=("train", "val", "test")):
    return Graph.from_frame(dbp5l_facts(corpus, code, parts))


def dbp5l(corpus, target, sources, *, aligned=True):
    alignments = []
    for codes in combinations((target, *sources), 2) if aligned else ():
        pairs = dbp5l_pairs(corpus, *codes).select(head="left", relation=pl.lit("same_as"), tail="right")
        alignments.append(GivenPairs("-".join(codes), Graph.from_frame(pairs), *codes))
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


def f1_of(setting, selection, options, msgt=None):
    """It takes the steps of `transfer`, so that methods can share a selector."""
    world, decision = (
        selection.candidates.world,
        decide(selection, final_scores(selection, msgt, options), options),
    )
    f1 = setting.f1(world.graphs[TARGET].to_frame(), world.to_frame(decision.links.triples))
    return f1, decision.estimate


def measure(setting, seed):
    """Each method and its F1."""
    graphs, options = setting.young(MATURITY, seed), TransferOptions(maturity=MATURITY, seed=seed)
    world = setting.align(graphs, seed=seed)
    yield from baselines(setting, setting.align(graphs, align=False)).items()
    selection = Selection(world, seed)
    yield "Default", f1_of(setting, selection, options)[0]
    yield "Default, maturity not given", f1_of(setting, selection, TransferOptions(seed=seed))[0]
    weights, alone = Weights.load(bundled_models()[GENERAL]), options.model_copy(update={"method": "msgt"})
    msgt = Msgt(selection.candidates, selection.trial.view, weights, seed=seed)
    yield "Default with MSGT-GNN", f1_of(setting, selection, options, msgt)[0]
    yield "MSGT-GNN alone", f1_of(setting, selection, alone, msgt)[0]
    for name, union in (("Intra-graph only", False), ("Union-graph GNN", True)):
        msgt = Msgt(
            selection.candidates, selection.trial.view, weights, seed=seed, cross_graph=False, union=union
        )
        yield name, f1_of(setting, selection, alone, msgt)[0]


def headline(corpus):
    for setting in [*headline_settings(corpus), aminer(corpus)]:
        header(f"{setting.name}, maturity {MATURITY}", "Mean F1", *(f"Seed {seed}" for seed in SEEDS))
        results = defaultdict(list)
        for seed in SEEDS:
            for method, f1 in measure(setting, seed):
                results[method].append(f1)
        for method, f1s in results.items():
            row(method, np.mean(f1s), *f1s)


def maturity(corpus):
    """From the files alone: no alignment is given."""
    whole = Graph.from_frame(corpus.read("codex/codex-s/train.tsv"))
    copy = Setting("CoDEx-S from itself", {"young": whole, "whole": whole}, [])
    for setting in (dbp5l(corpus, "es", ("en", "fr"), aligned=False), aminer(corpus), copy):
        header(
            setting.name, "No transfer", "Maturity given", "Not given", "Estimate", "Its range", "Expected F1"
        )
        for share in MATURITIES:
            selection = Selection(setting.align(setting.young(share, 0)))
            (given, _), (f1, found) = (
                f1_of(setting, selection, TransferOptions(maturity=each)) for each in (share, None)
            )
            ends = "{:.2f} to {:.2f}".format(*found.maturity_range)
            row(share, 2 * share / (1 + share), given, f1, found.maturity, ends, found.f1)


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


PARTS = {part.__name__: part for part in (headline, maturity, useless, ranking)}

if __name__ == "__main__":
    corpus, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        PARTS[part](corpus)
