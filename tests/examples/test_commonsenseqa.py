import gzip
import json
import random
import zlib

import pytest
import torch

from kgserve import Client

pytest.importorskip("torch_geometric")
from examples.commonsenseqa.features import MODEL, SOURCE, make_features
from examples.commonsenseqa.questions import read_questions
from examples.commonsenseqa.training import CONFIGURATIONS, accuracy, train


def meaningless_encoder(texts):
    generators = (torch.Generator().manual_seed(zlib.crc32(text.encode())) for text in texts)
    return torch.nn.functional.normalize(torch.stack([torch.randn(8, generator=each) for each in generators]))


def write_data(folder):
    """Only the graph says where a thing is kept. The questions ask about things 0 to 299, of 400."""
    generator, facts, lines = random.Random(0), [], []
    for thing in range(400):
        places = [f"place{thing // 20 * 20 + each}" for each in generator.sample(range(20), 5)]
        answer = generator.randrange(5)
        facts += [
            (f"thing{thing}", "atlocation", places[answer]),
            (f"thing{thing}", "isa", f"kind{thing // 4}"),
        ]
        question = {"stem": f"Where is Thing{thing} kept?", "choices": [{"text": place} for place in places]}
        lines.append(json.dumps({"id": f"{thing:03}", "answerKey": "ABCDE"[answer], "question": question}))
    files = {
        "train_rand_split.jsonl.gz": lines[:260],
        "dev_rand_split.jsonl.gz": lines[260:300],
        "inhouse_split_qids.txt.gz": [f"{thing:03}" for thing in range(200)],
        "graph.tsv.gz": map("\t".join, facts),
    }
    for name, rows in files.items():
        (folder / name).write_bytes(gzip.compress("\n".join(rows).encode()))


def test_only_the_models_with_a_graph_learn_what_only_the_graph_says(server, tmp_path):
    write_data(tmp_path)
    client, questions = Client(server.url), read_questions(tmp_path)

    features = make_features(client, tmp_path / "graph.tsv.gz", questions, meaningless_encoder, steps=5)
    text_only, *with_graph = (
        accuracy(train(configuration, features, seed=0, rate=0.003, epochs=4), features["test"])
        for configuration in CONFIGURATIONS
    )

    assert dict(questions["split"].value_counts().rows()) == {"train": 200, "test": 60, "dev": 40}
    assert {head for head, _, _ in client.triples(SOURCE)} == {f"thing{thing}" for thing in range(300, 400)}
    assert client.model(MODEL).sources == [SOURCE]
    batch = features["dev"][0]
    has_edge = torch.isin(torch.arange(len(batch["entity"])), batch["edge_index"])
    assert torch.equal(batch["subgraph_vectors"].any(1), has_edge)
    assert text_only < 0.4
    assert min(with_graph) > 0.9
