"""Vectors and subgraphs, as NumPy arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from kgserve.client.base import Calls
from kgserve.client.connection import route
from kgserve.client.results import Answers, Vectors
from kgserve.client.tables import listed
from kgserve.errors import Problem
from kgserve.packing import unpack
from kgserve.subgraphs import Subgraph, split_subgraphs

# No model has longer vectors, so a request that is sized for these is never refused.
_LARGEST_DIM = 2048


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

        def decode(content: bytes) -> tuple[Any, Any]:
            fields, arrays = unpack(content)
            return fields, list(split_subgraphs(fields, arrays))

        limits = self._connection.limits
        size = min(limits["max_queries"], 100_000 // max(max_nodes, 1))
        options = {"hops": hops, "max_nodes": max_nodes, "vectors": vectors}
        params = {"format": "safetensors", "snapshot": snapshot, "space": space}
        bodies = self._bodies("items", list(items), size, options)
        reply, parts = self._ask(route("/kg/{}/subgraphs", id), params, bodies, decode)
        return Answers(chain.from_iterable(parts), reply)

    def _vectors(
        self, id: str, kind: str, names: list[str] | None, snapshot: str | None, space: str | None
    ) -> Vectors:
        path = route("/kg/{}/embeddings", id)
        params = {"format": "safetensors", "snapshot": snapshot, "space": space}
        if names is None:
            pages = list(self._vector_pages(path, params | {"kind": kind}))
            reply, names = pages[-1][0], [name for fields, _ in pages for name in fields[kind]]
            parts = [arrays for _, arrays in pages]
        else:
            size = self._connection.limits["max_chosen_numbers"] // _LARGEST_DIM
            reply, parts = self._ask(path, params, self._bodies(kind, names, size, {}), unpack)
        vectors = (
            parts[0]["vectors"] if len(parts) == 1 else np.concatenate([part["vectors"] for part in parts])
        )
        about = {name: reply[name] for name in ("model", "version", "snapshot", "space", "stale")}
        return Vectors(names, vectors, **about)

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
