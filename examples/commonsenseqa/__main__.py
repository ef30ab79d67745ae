"""CommonsenseQA through a running kgserve: python -m examples.commonsenseqa --data DATA"""

import argparse
from pathlib import Path

import torch

from kgserve import Client

from .encoder import sentence_encoder
from .features import make_features
from .questions import read_questions
from .training import CONFIGURATIONS, GNN_ALONE, WITH_VECTORS, choose_rate, right_answers, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds commonsenseqa/ and the graph")
    parser.add_argument("--graph", default="conceptnet-union17/triples.tsv.gz", help="a file under DATA")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/kgserve-commonsenseqa")
    parser.add_argument("--steps", type=int, default=300, help="of meta-training")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args()

    questions, encode = read_questions(options.data / "commonsenseqa"), sentence_encoder(options.cache)
    features = make_features(
        Client(options.url), options.data / options.graph, questions, encode, options.steps
    )
    rates, right = {}, {}
    print("| Configuration | Rate | IHdev | IHtest | Gain on the GNN: IHdev | IHtest |\n" + "|---" * 6 + "|")
    for configuration in CONFIGURATIONS:
        has_vectors = configuration in WITH_VECTORS
        rate = rates[GNN_ALONE] if has_vectors else choose_rate(configuration, features, options.epochs)
        rates[configuration] = rate
        models = [train(configuration, features, seed, rate, options.epochs) for seed in range(options.seeds)]
        scores, gains = [], []
        for split in ("dev", "test"):
            own = right[configuration, split] = torch.stack(
                [right_answers(m, features[split]) for m in models]
            )
            scores.append(describe(own))
            gains.append(describe(own - right[GNN_ALONE, split], by_question=True) if has_vectors else "")
        print("|", " | ".join([configuration, str(rate), *scores, *gains]), "|", flush=True)


def describe(values: torch.Tensor, *, by_question: bool = False) -> str:
    """The mean of `[num_seeds, num_questions]` in percent, and its standard error over seeds or questions too."""
    over_seeds, over_questions = (
        100 * means.std() / len(means) ** 0.5 for means in (values.mean(1), values.mean(0))
    )
    return f"{100 * values.mean():.1f} ± {over_seeds:.1f}" + f" ({over_questions:.1f})" * by_question


if __name__ == "__main__":
    main()
