"""Other ways to get a vector for each entity. None is tuned, and none reads text."""

import logging

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

DIM = 128


def neighbours(graph):
    """The adjacency matrix, whose rows are bags of neighbours."""
    heads, _, tails = graph.triples.T
    links = csr_array((np.ones(len(heads), np.float32), (heads, tails)), shape=(len(graph.entities),) * 2)
    return links + links.T


def scaled(links, degrees):
    scale = diags_array(degrees**-0.5)
    return scale @ links @ scale


def fastrp(graph):
    """Chen et al. 2019: a sparse random projection, summed over the second to fourth powers of the walk."""
    walk = normalize(neighbours(graph), "l1")
    rows = np.random.default_rng(0).choice(np.float32([-1, 0, 0, 0, 0, 1]), (walk.shape[0], DIM))
    powers = [rows := normalize(walk @ rows) for _ in range(4)]
    return sum(powers[1:])


def svd(graph):
    links = neighbours(graph)
    left, values, _ = randomized_svd(scaled(links, links.sum(1)), DIM, random_state=0)
    return left * values


def smoothed_svd(graph):
    """64 singular vectors of the degree-regularised matrix, spread by personalised PageRank."""
    links = neighbours(graph) + eye_array(len(graph.entities), dtype=np.float32)
    degrees = links.sum(1)
    left, values, _ = randomized_svd(scaled(links, degrees + degrees.mean()), 64, n_iter=20, random_state=0)
    rows = start = normalize(left * values**2)
    walk = scaled(links, degrees)
    for _ in range(10):
        rows = 0.9 * (walk @ rows) + 0.1 * start
    return rows


def node2vec(graph):
    """With p = q = 1: ten walks of 20 nodes from each, and one epoch of gensim's skip-gram."""
    from gensim.models import Word2Vec

    links, random = neighbours(graph), np.random.default_rng(0)
    steps = [random.permutation(np.arange(links.shape[0]).repeat(10))]
    for _ in range(19):
        steps.append(links.indices[random.integers(links.indptr[steps[-1]], links.indptr[steps[-1] + 1])])
    walks = np.column_stack(steps).tolist()
    model = Word2Vec(walks, vector_size=DIM, window=5, min_count=0, sg=1, epochs=1, workers=1)
    return model.wv.vectors[[model.wv.key_to_index[node] for node in range(links.shape[0])]]


def transe(graph):
    """PyKEEN's, for 30 epochs with one negative."""
    import torch
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import CoreTriplesFactory

    logging.disable(logging.WARNING)
    factory = CoreTriplesFactory(
        torch.tensor(graph.triples).long(), len(graph.entities), len(graph.relations)
    )
    model = TransE(triples_factory=factory, embedding_dim=DIM, scoring_fct_norm=2, random_seed=0)
    optimiser = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    loop = SLCWATrainingLoop(
        model=model, triples_factory=factory, optimizer=optimiser, automatic_memory_optimization=False
    )
    loop.train(factory, num_epochs=30, batch_size=4096, use_tqdm=False)
    return model.entity_representations[0]().detach().numpy()


PEERS = {
    "Bag of neighbours": neighbours,
    "FastRP": fastrp,
    "SVD": svd,
    "Smoothed SVD": smoothed_svd,
    "node2vec": node2vec,
    "TransE (PyKEEN)": transe,
}
