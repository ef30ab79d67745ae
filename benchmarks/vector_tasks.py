"""Graphs whose nodes have classes that the graph does not state, and how a classifier is scored on them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from kgserve.files import read_labelled
from kgserve.graph import Graph

NODE_CLASSES = ("cora", "acm", "freebase", "dblp")
DRAWS, EXAMPLES_A_CLASS = 5, 40
LEAST_FILMS = {"genre": 100, "language": 40}


@dataclass(frozen=True)
class Task:
    """`draws`: for each, a mask of the `names` that the classifier learns from. It is tested on the others."""

    title: str
    names: pl.Series
    classes: np.ndarray
    draws: list[np.ndarray]

    def accuracy(self, graph, vectors):
        rows = normalize(vectors[graph.entities.find_all(self.names)])
        return np.mean([self.score(rows[taught], taught, rows[~taught], ~taught) for taught in self.draws])

    def score(self, examples, taught, questions, asked):
        classifier = LogisticRegression(C=10, max_iter=1000).fit(examples, self.classes[taught])
        return classifier.score(questions, self.classes[asked])


def few_examples(classes, eligible):
    """Masks of `EXAMPLES_A_CLASS` of the `eligible` nodes of each class."""
    draws = []
    for seed in range(DRAWS):
        random, taught = np.random.default_rng(seed), np.zeros(len(classes), bool)
        for each in np.unique(classes):
            taught[random.permutation(np.flatnonzero(eligible & (classes == each)))[:EXAMPLES_A_CLASS]] = True
        draws.append(taught)
    return draws


def read_table(corpus, file, **options):
    return pl.read_csv(corpus.folder / file, separator="\t", infer_schema=False, **options)


def node_classes(corpus, name):
    graph = Graph.from_frame(corpus.read(f"node-classes/{name}/triples.tsv.gz"))
    names, classes = read_table(corpus, f"node-classes/{name}/classes.tsv.gz", has_header=False)
    classes = classes.to_numpy()
    return graph, None, [Task(name, names, classes, few_examples(classes, True))]


def film_facts(corpus):
    """MetaQA's films of 2000 to 2009."""
    facts = corpus.read("metaqa/kb.tsv.gz")
    films = facts.filter(pl.col("tail").str.contains(r"^200\d$"), relation="release_year")["head"]
    return facts.filter(pl.col("head").is_in(films.implode()))


def films(corpus):
    """Without genres, languages, and every tag in which one's name stands as a word."""
    facts, asked = film_facts(corpus), {"genre": "has_genre", "language": "in_language"}
    is_asked = pl.col("relation").is_in(list(asked.values()))
    answers = "|".join(facts.filter(is_asked)["tail"].unique().str.escape_regex())
    tells = (pl.col("relation") == "has_tags") & pl.col("tail").str.contains(rf"(?i)\b({answers})\b")
    tasks = []
    for title, relation in asked.items():
        sole = facts.filter(relation=relation).filter(pl.col("head").is_unique())
        sole = sole.filter(pl.len().over("tail") >= LEAST_FILMS[title]).sort("head")
        draws = [np.random.default_rng(seed).random(len(sole)) < 0.8 for seed in range(DRAWS)]
        tasks.append(Task(title, sole["head"], sole["tail"].to_numpy(), draws))
    return Graph.from_frame(facts.filter(~is_asked & ~tells)), None, tasks


def aifb(corpus):
    """Its standard split. The file states neither `affiliation` nor `employs`."""
    graph, _, labels = read_labelled(corpus.folder / "aifb/graph.nt.gz")
    train, test = (read_table(corpus, f"aifb/{part}_labels.tsv.gz") for part in ("train", "test"))
    people = pl.concat([train, test])
    taught = np.arange(len(people)) < len(train)
    return graph, labels, [Task("aifb", people["person"], people["label_affiliation"].to_numpy(), [taught])]


def load(corpus, name):
    """A graph, its label table, and its tasks."""
    return (
        node_classes(corpus, name) if name in NODE_CLASSES else {"films": films, "aifb": aifb}[name](corpus)
    )
