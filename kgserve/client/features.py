"""Vectors and subgraphs, as NumPy arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kgserve.client.base import Calls, pieces_of
from kgserve.client.connection import Fields, encode, route
from kgserve.client.listing import Answers, batch_columns
from kgserve.client.results import EmbeddedGraph, Vectors
from kgserve.client.tables import TRIPLE, Rows, listed, triples_of
from kgserve.errors import Conflict, Problem
from kgserve.packing import Arrays, unpack
from kgserve.replies.answers import Neighbour
from kgserve.subgraphs import Subgraph, split_subgraphs

# No relation has a longer vector, so a request that is sized for these is never refused.
_LARGEST_DIM = 2 * (1024 + 128)
# Well under the limits: replies of some megabytes are the quickest to pass on.
_PIECE_NODES, _PIECE_TRIPLES = 50_000, 20_000
_PIECES_AT_ONCE = 3
_WAIT_SECONDS = 30


class FeatureCalls(Calls):
    def vectors(
        self,
        id: str,
        entities: Iterable[str] | None = None,
        *,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Vectors:
        """The vectors of these entities in their order, or of all."""
        return self._vectors(id, "entities", listed(entities), snapshot, space)

    def relation_vectors(
        self,
        id: str,
        relations: Iterable[str] | None = None,
        *,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Vectors:
        return self._vectors(id, "relations", listed(relations), snapshot, space)

    def save_vectors(
        self, id: str, path: str | os.PathLike[str], *, snapshot: str | None = None, space: str | None = None
    ) -> Path:
        """Write all vectors as `.npz`, `.parquet` or `.tsv`."""
        return self._save(route("/kg/{}/embeddings", id), path, snapshot=snapshot, space=space)

    def similar(
        self,
        id: str,
        entity: str | None = None,
        *,
        vector: ArrayLike | None = None,
        text: str | None = None,
        k: int = 10,
        type: str | None = None,
        candidates: Iterable[str] | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Neighbour]:
        """The entities that are most like one `entity`, `vector` or `text`."""
        numbers = None if vector is None else np.asarray(vector).squeeze().tolist()
        asked = {"entity": entity, "vector": numbers, "text": text}
        body = encode(asked | {"k": k, "type": type, "candidates": listed(candidates)})
        params = {"snapshot": snapshot, "space": space}
        reply = self._connection.send("POST", route("/kg/{}/similar", id), params, content=body).json()
        return Answers.read(Neighbour, reply["similar"], reply)

    def subgraphs(
        self,
        id: str,
        items: Iterable[Mapping[str, Any]],
        *,
        hops: int = 2,
        max_nodes: int = 200,
        vectors: bool = True,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Subgraph | Problem]:
        """Each item has some of `question_entities`, `answer_entities`, `question_text` and `answer_text`."""
        limits = self._connection.limits
        pieces = pieces_of(list(items), min(limits["max_queries"], _PIECE_NODES // max(max_nodes, 1)))
        options = {"hops": hops, "max_nodes": max_nodes, "vectors": vectors}
        params = {"format": "safetensors", "snapshot": snapshot, "space": space}
        results: list[Subgraph | Problem] = []
        for fields, arrays in self._ask(route("/kg/{}/subgraphs", id), params, options, "items", pieces):
            results += split_subgraphs(fields, arrays)
        return Answers(results, batch_columns(TRIPLE), fields)

    def embed_graphs(self, model: str, graphs: Iterable[Rows]) -> list[EmbeddedGraph | Problem]:
        """The vectors of many small graphs, by the model's forward pass. Nothing is stored."""
        pieces = _by_triples(graphs, self._connection.limits["max_batch_graphs"])

        def embed(piece: list[Any]) -> list[EmbeddedGraph | Problem]:
            params = {"format": "safetensors", "wait": min(_WAIT_SECONDS, self._connection.timeout / 2)}
            replies = self._ask("/embed", params, {"model": model}, "graphs", [piece])
            return [graph for fields, arrays in replies for graph in _split_graphs(fields, arrays)]

        # While the worker computes one piece, the gateway reads the next.
        results = list(chain.from_iterable(self._connection.overlap(embed, pieces, _PIECES_AT_ONCE)))
        if len({graph.space for graph in results if isinstance(graph, EmbeddedGraph)}) > 1:
            raise Conflict(f"The model {model!r} was replaced while it embedded these graphs. Ask again.")
        return results

    def _vectors(
        self, id: str, kind: str, names: list[str] | None, snapshot: str | None, space: str | None
    ) -> Vectors:
        path = route("/kg/{}/embeddings", id)
        params = {"format": "safetensors", "snapshot": snapshot, "space": space}
        if names is None:
            replies = list(self._vector_pages(path, params | {"kind": kind}))
            names = [name for fields, _ in replies for name in fields[kind]]
        else:
            size = self._connection.limits["max_chosen_numbers"] // _LARGEST_DIM
            replies = list(self._ask(path, params, {}, kind, pieces_of(names, size)))
        parts = [arrays["vectors"] for _, arrays in replies]
        about = {name: replies[-1][0][name] for name in ("model", "version", "snapshot", "space", "stale")}
        return Vectors(names, parts[0] if len(parts) == 1 else np.concatenate(parts), **about)

    def _vector_pages(self, path: str, params: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
        limits = self._connection.limits
        params |= {"offset": 0, "limit": limits["max_chosen_numbers"] // _LARGEST_DIM}
        while True:
            fields, arrays = unpack(self._connection.send("GET", path, params).content)
            yield fields, arrays
            params["offset"] += params["limit"]
            if params["offset"] >= fields["total"]:
                return
            size = min(limits["max_page"], limits["max_chosen_numbers"] // fields["dim"])
            params |= {"snapshot": fields["snapshot"], "limit": size}


def _by_triples(graphs: Iterable[Rows], most: int) -> list[list[Any]]:
    pieces: list[list[Any]] = [[]]
    size = 0
    for graph in graphs:
        if size >= _PIECE_TRIPLES or len(pieces[-1]) == most:
            pieces.append([])
            size = 0
        # What is no graph at all is left for the server to refuse.
        triples = triples_of(graph) if isinstance(graph, Iterable) else []
        pieces[-1].append(triples)
        size += len(triples)
    return pieces


def _split_graphs(fields: Fields, arrays: Arrays) -> Iterator[EmbeddedGraph | Problem]:
    names = np.array(fields["entities"], object)[arrays["node_entity"]].tolist()
    bounds, shares = pairwise(arrays["node_start"].tolist()), arrays["relation_coverage"].tolist()
    for (start, end), share, error in zip(bounds, shares, fields["errors"], strict=True):
        if error:
            yield Problem(**error)
        else:
            yield EmbeddedGraph(names[start:end], arrays["vectors"][start:end], fields["space"], share)
