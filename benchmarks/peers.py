"""What a user would do otherwise: train PyKEEN's RotatE on the target graph. Same protocol, same run."""

import logging
import time

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import RotatE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

from benchmarks.common import embedded, header, load_split, parse_arguments, row
from model.embed.job import warm_up
from model.learning.devices import resolve_device
from model.predictor.evaluation import evaluate


def rotate(graph, hidden):
    """64 complex dimensions (as many numbers as our vectors), self-adversarial loss, 16 negatives, 100 epochs."""
    start = time.perf_counter()
    triples = torch.tensor(graph.triples).long()
    factory = CoreTriplesFactory(triples, len(graph.entities), len(graph.relations))
    model = RotatE(
        triples_factory=factory, embedding_dim=64, loss="nssa", loss_kwargs={"margin": 6}, random_seed=0
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), 0.01),
        negative_sampler_kwargs={"num_negs_per_pos": 16},
        automatic_memory_optimization=False,
    )
    loop.train(factory, num_epochs=100, batch_size=512, use_tqdm=False)
    seconds = time.perf_counter() - start
    test = torch.tensor(graph.find_triples(hidden.to_frame())).long()
    result = RankBasedEvaluator().evaluate(
        model, test[(test >= 0).all(1)], batch_size=64, additional_filter_triples=[triples], use_tqdm=False
    )
    return result.get_metric("both.pessimistic.inverse_harmonic_mean_rank"), seconds


def main():
    corpus, names = parse_arguments(__doc__, "WN18RR_v1", "fb237_v1", "nell_v2", "umls")
    logging.disable(logging.WARNING)
    warm_up(resolve_device("auto"))
    header("Graph", "RotatE: MRR", "Training, s", "kgserve: MRR", "Whole embed job, s")
    for name in names:
        graph, hidden = load_split(corpus, name)
        mrr, seconds = rotate(graph, hidden)
        with embedded(graph) as ours:
            row(name, mrr, f"{seconds:.1f}", evaluate(ours.predictor, hidden).mrr, f"{ours.seconds:.1f}")


if __name__ == "__main__":
    main()
