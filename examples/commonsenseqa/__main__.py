"""CommonsenseQA through a running kgserve: python -m examples.commonsenseqa --data DATA"""

import argparse
import statistics
from pathlib import Path

from kgserve import Client

from .encoder import sentence_encoder
from .features import make_features
from .questions import read_questions
from .training import CONFIGURATIONS, accuracy, train

SEEDS = (0, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds commonsenseqa/ and the graph")
    parser.add_argument("--graph", default="conceptnet-union17/triples.tsv.gz", help="a file under DATA")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/kgserve-commonsenseqa")
    parser.add_argument("--steps", type=int, default=300, help="of meta-training")
    parser.add_argument("--epochs", type=int, default=4)
    options = parser.parse_args()

    questions, encode = read_questions(options.data / "commonsenseqa"), sentence_encoder(options.cache)
    features = make_features(
        Client(options.url), options.data / options.graph, questions, encode, options.steps
    )
    print("| Configuration | IHdev | IHtest | IHtest by seed |\n|---|---|---|---|")
    for configuration in CONFIGURATIONS:
        models = [train(configuration, features, seed, options.epochs) for seed in SEEDS]
        dev, test = (
            [100 * accuracy(model, features[split]) for model in models] for split in ("dev", "test")
        )
        by_seed = ", ".join(f"{each:.1f}" for each in test)
        print(f"| {configuration} | {spread(dev)} | {spread(test)} | {by_seed} |", flush=True)


def spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"


if __name__ == "__main__":
    main()
