"""Everything that the models read, from the service and the encoder."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch_geometric.data import Batch

from kgserve import Client, Problem, Subgraph
from kgserve.errors import NotFound
from kgserve.pyg import to_pyg

from .encoder import Encoder
from .questions import NUM_CHOICES, pairs

GRAPH, SOURCE, MODEL = "csqa-conceptnet", "csqa-source", "csqa-morse"
MAX_NODES = 24
QUESTIONS_PER_BATCH = 32


def make_features(
    client: Client, conceptnet: Path, questions: pl.DataFrame, encode: Encoder, steps: int
) -> dict:
    """The batches of each split, and tables that their nodes point into: `names` as encoded, and `vectors`.

    A batch also has its nodes' `subgraph_vectors`, each from its own subgraph alone.
    """
    subgraphs = retrieve(client, conceptnet, questions)
    entities = sorted({name for subgraph in subgraphs for name in subgraph.entities})
    vectors = standardised(torch.tensor(client.vectors(GRAPH, entities).vectors))
    train_without(client, entities, steps)
    own_vectors = embed_subgraphs(client, subgraphs)
    names = encode([name.replace("_", " ") for name in entities])
    texts = encode_questions(questions, encode)
    row_of = {name: row for row, name in enumerate(entities)}
    answers = questions["answer"].to_torch()

    def batch(numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        choices = (NUM_CHOICES * numbers[:, None] + torch.arange(NUM_CHOICES)).flatten()
        graphs = Batch.from_data_list(
            [to_pyg(subgraphs[each], inverse_edges=True) for each in choices.tolist()]
        )
        entity = torch.tensor([row_of[name] for each in graphs.entities for name in each], dtype=torch.int64)
        return {
            "text": texts[choices],
            "answer": answers[numbers],
            "entity": entity,
            "subgraph_vectors": torch.cat([own_vectors[each] for each in choices.tolist()]),
            "choice": graphs.batch,
            "node_type": graphs.node_type,
            "edge_index": graphs.edge_index,
            "edge_type": graphs.edge_type,
            # Like QA-GNN's relevance score: each node's cosine with the pair, the question and the choice.
            "relevance": torch.einsum("nd,ntd->nt", names[entity], texts[choices][graphs.batch]),
        }

    features = {"names": names, "vectors": vectors, "num_edge_types": 2 * len(subgraphs[0].relations)}
    for split in ("train", "dev", "test"):
        numbers = (questions["split"] == split).arg_true().cast(pl.Int64).to_torch()
        features[split] = [batch(each) for each in numbers.split(QUESTIONS_PER_BATCH)]
    return features


def retrieve(client: Client, conceptnet: Path, questions: pl.DataFrame) -> list[Subgraph]:
    """A subgraph for each choice of each question, linked from their text."""
    client.upload(GRAPH, conceptnet)
    client.embed(GRAPH, refit=True)  # as for a new graph, whatever an earlier run left
    items = [{"question_text": stem, "answer_text": choice} for stem, choice in pairs(questions)]
    subgraphs = client.subgraphs(GRAPH, items, hops=2, max_nodes=MAX_NODES, vectors=False)
    for item, subgraph in zip(items, subgraphs, strict=True):
        if isinstance(subgraph, Problem):
            raise SystemExit(f"{item}: {subgraph.message}")
    return subgraphs


def train_without(client: Client, entities: list[str], steps: int) -> None:
    """Meta-train a model on the graph without `entities`."""
    removed = set(entities)
    rest = [triple for triple in client.triples(GRAPH) if removed.isdisjoint(triple[::2])]
    source = client.upload(SOURCE, rest)
    print(f"Removing {len(entities):,} entities leaves {source.triples:,} triples among {source.entities:,}.")
    with suppress(NotFound):
        client.delete_model(MODEL)  # of an earlier run
    client.train(MODEL, [SOURCE], steps=steps)


def embed_subgraphs(client: Client, subgraphs: list[Subgraph]) -> list[torch.Tensor]:
    """Equation 17: `[num_nodes, dim]` for each subgraph. A node without an edge gets zeros."""
    linked = [number for number, subgraph in enumerate(subgraphs) if len(subgraph.edge_type)]
    results = client.embed_graphs(MODEL, (subgraphs[number].triples for number in linked))
    vectors = standardised(torch.from_numpy(np.concatenate([result.vectors for result in results])))
    tables = [torch.zeros(len(subgraph.entities), vectors.shape[1]) for subgraph in subgraphs]
    for number, result, rows in zip(
        linked, results, vectors.split([len(result.entities) for result in results]), strict=True
    ):
        tables[number][[subgraphs[number].entities.index(name) for name in result.entities]] = rows
    return tables


def standardised(vectors: torch.Tensor) -> torch.Tensor:
    """With columns of mean 0 and, on average, variance 1. They keep their weights relative to each other."""
    centred = vectors - vectors.mean(0)
    return centred / centred.std()


def encode_questions(questions: pl.DataFrame, encode: Encoder) -> torch.Tensor:
    """`[num_choices, 3, text_dim]`: the question and the choice together, and each alone."""
    texts = pairs(questions)
    together = encode([f"{stem} {choice}" for stem, choice in texts])
    stems = encode(questions["stem"].to_list()).repeat_interleave(NUM_CHOICES, dim=0)
    return torch.stack([together, stems, encode([choice for _, choice in texts])], dim=1)
