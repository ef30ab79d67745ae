"""Train the bundled weights again: `python -m model.bundled.retrain DATA [general wikidata conceptnet ranker reading]`.

The ranker learns how far to trust the default vectors, so it must follow any change to them or to `general`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from kgserve.graph import Graph
from kgserve.memory import keep_freed_memory
from kgserve.options import TrainOptions
from kgserve.packing import save_packed
from model.bundled import FOLDER, GENERAL, RANKER, READING_RANKER, bundled_models, bundled_ranker
from model.bundled.corpus import GRAIL, SOURCES, WIKIDATA, Corpus
from model.bundled.episodes import episodes, reading_episodes, walked_triples
from model.graph.indexed import IndexedGraph
from model.morse.adapting import adapt
from model.morse.architecture import Architecture
from model.morse.metatrain import train_from
from model.morse.weights import Weights
from model.predictor.ranker.examples import Examples, join_examples
from model.predictor.ranker.network import Ranker
from model.predictor.ranker.training import train_ranker

_COMMAND = "python -m model.bundled.retrain DATA"
_CONCEPTNET = "ConceptNet 5 (Commonsense Computing Initiative, CC BY-SA 4.0)"
_WIKIDATA = "CoDEx (Safavi and Koutra, MIT), ILPC 2022 (Galkin et al., CC0) and WikiTopics (Gao et al., MIT)"
_ALL = f"the GraIL sources (Teru et al.) and Kinships (Denham), which state no licence; {_WIKIDATA}; {_CONCEPTNET}"
_CARDS = {
    GENERAL: ("A start for any graph; it knows no relation.", _ALL, 120),
    "wikidata": ("Knows Wikidata properties by their ids, such as P31.", _WIKIDATA, 1500),
    "conceptnet": ("Knows QA-GNN's 17 ConceptNet relations, such as isa and atlocation.", _CONCEPTNET, 500),
}
_REPTILE_RATE = 0.15
RANKER_EPOCHS, RANKER_LEARNING_RATE = 10, 0.004
_JUDGE_AFTER, _READING_JUDGE_AFTER = (20, 100), (6, 30)
_FURTHER_EPOCHS, _FURTHER_RATE = 4, 0.001
_DESCRIBED = f"the GraIL sources, with the names, descriptions and numbers of WordNet, Freebase and NELL; {_CONCEPTNET}"


def train_general(sources: dict[str, Graph], rounds: int) -> Weights:
    """Reptile (Nichol et al., 2018): adapt to a piece of a source as to an upload, and move the start that way."""
    generator = np.random.default_rng(0)
    start = Weights.untrained(Architecture.of())
    graphs = [(graph, IndexedGraph.of(graph)) for graph in sources.values()]
    for turn in range(rounds):
        source, indexed = graphs[generator.integers(len(graphs))]
        piece = Graph.from_frame(source.to_frame(walked_triples(indexed, 15, generator)))
        weights = start.for_relations(piece.relations.series.to_list())
        adapted = adapt(weights, IndexedGraph.of(piece), epochs=4, seed=turn).for_relations([])
        rate = _REPTILE_RATE * (1 - turn / rounds)
        arrays = {name: array + rate * (adapted.arrays[name] - array) for name, array in start.arrays.items()}
        start = start.trained(arrays, sources=list(sources), steps=adapted.card.steps)
    return start


def train_model(name: str, sources: dict[str, Graph]) -> None:
    description, credit, steps = _CARDS[name]
    if name == GENERAL:
        weights = train_general(sources, steps)
    else:
        sources = {source: sources[source] for source in (WIKIDATA if name == "wikidata" else [name])}
        weights = train_from(
            Weights.load(bundled_models()[GENERAL]), sources, TrainOptions(steps=steps, patience=steps)
        )
    about = {"description": description, "licence": f"Trained on {credit}.", "command": f"{_COMMAND} {name}"}
    replace(weights, card=weights.card.model_copy(update=about)).save(FOLDER / f"{name}.safetensors")


def gather_examples(sources: dict[str, Graph]) -> Examples:
    """A first, rough ranker picks the mistakes that later examples keep."""
    parts: list[Examples] = []
    judge = None
    for episode in episodes(sources, Weights.load(bundled_models()[GENERAL])):
        parts.append(episode.examples(judge))
        if len(parts) in _JUDGE_AFTER:
            judge = train_ranker(join_examples(parts), epochs=2, learning_rate=RANKER_LEARNING_RATE)
    return join_examples(parts)


def train_bundled_ranker(sources: dict[str, Graph], keep: Path | None) -> None:
    examples = gather_examples(sources)
    if keep:
        save_packed(keep, {}, examples._asdict())
    ranker = train_ranker(examples, epochs=RANKER_EPOCHS, learning_rate=RANKER_LEARNING_RATE)
    card = {
        "sources": list(sources),
        "questions": len(examples.role),
        "licence": f"Trained on {_ALL}.",
        "command": f"{_COMMAND} ranker",
    }
    ranker.save(RANKER, card)


def train_reading_ranker(sources: dict[str, Graph], corpus: Corpus) -> None:
    """The bundled ranker, trained further on the sources that have texts."""
    described = {name: (sources[name], corpus.labels(name)) for name in (*GRAIL, "conceptnet")}
    parts: list[Examples] = []
    ranker = bundled_ranker()
    for episode in reading_episodes(described, Weights.load(bundled_models()[GENERAL])):
        parts.append(episode.examples(ranker))
        if len(parts) in _READING_JUDGE_AFTER:
            ranker = _train_further(parts, epochs=3, learning_rate=2 * _FURTHER_RATE)
    card = {
        "sources": list(described),
        "questions": sum(len(part.role) for part in parts),
        "licence": f"The ranker, trained further on {_DESCRIBED}.",
        "command": f"{_COMMAND} reading",
    }
    _train_further(parts, epochs=_FURTHER_EPOCHS, learning_rate=_FURTHER_RATE).save(READING_RANKER, card)


def _train_further(parts: list[Examples], *, epochs: int, learning_rate: float) -> Ranker:
    return train_ranker(
        join_examples(parts), start=bundled_ranker(), epochs=epochs, learning_rate=learning_rate
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*_CARDS, "ranker", "reading"])
    parser.add_argument(
        "--keep-examples", type=Path, help="a file for the ranker's examples, for the ablation"
    )
    arguments = parser.parse_args()
    keep_freed_memory()
    corpus = Corpus(arguments.data)
    sources = {name: corpus.source(name) for name in SOURCES}
    for name, graph in sources.items():
        corpus.check_unseen(name, graph)
    for name in arguments.names:
        print(f"Training {name}", flush=True)
        if name == "ranker":
            train_bundled_ranker(sources, arguments.keep_examples)
        elif name == "reading":
            train_reading_ranker(sources, corpus)
        else:
            train_model(name, sources)


if __name__ == "__main__":
    main()
