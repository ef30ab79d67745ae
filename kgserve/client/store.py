"""Uploading, changing, listing and deleting graphs and models."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from kgserve.client.base import Calls
from kgserve.client.connection import encode, route
from kgserve.client.listing import Listing
from kgserve.client.tables import TRIPLE, Rows, Table, listed, open_labels, open_table, triples_of
from kgserve.errors import Conflict, NotFound
from kgserve.replies.answers import Triple
from kgserve.replies.graphs import DescribedEntity, GraphSummary, LabelCounts
from kgserve.replies.models import Model, SnapshotSummary


class FileOptions(TypedDict, total=False):
    """These override what is found in a file."""

    filename: str
    header: bool
    separator: str
    encoding: str
    sheet: str
    skip_incomplete: bool


class StoreCalls(Calls):
    def upload(
        self,
        id: str | None,
        graph: Table,
        *,
        head: str | int | None = None,
        relation: str | int | None = None,
        tail: str | int | None = None,
        symmetric: Iterable[str] = (),
        if_match: int | None = None,
        **file: Unpack[FileOptions],
    ) -> GraphSummary:
        """Create a graph or replace its triples, from a path, a data frame, triples or a NetworkX graph.

        id: without one, one is made.
        head, relation, tail: columns, by name or position from 1.
        if_match: write only if the graph is at this version.
        """
        method, path = ("POST", "/kg") if id is None else ("PUT", route("/kg/{}", id))
        columns = {"head": head, "relation": relation, "tail": tail, "symmetric": listed(symmetric)}
        with open_table(graph) as (filename, content):
            params = {"filename": filename, **columns, **file}
            reply = self._connection.write(method, path, params, if_match=if_match, content=content)
        return GraphSummary.model_validate(reply)

    def change(
        self, id: str, *, add: Rows = (), remove: Rows = (), if_match: int | None = None
    ) -> GraphSummary:
        """Add and remove triples, as one new version."""
        body = encode({"add": triples_of(add), "remove": triples_of(remove)})
        reply = self._connection.write("PATCH", route("/kg/{}", id), if_match=if_match, content=body)
        return GraphSummary.model_validate(reply)

    def delete(self, id: str, *, if_match: int | None = None) -> None:
        """Remove a graph with its versions, labels and snapshots."""
        self._delete(route("/kg/{}", id), if_match)

    def graph(self, id: str) -> GraphSummary:
        return GraphSummary.model_validate(self._connection.get(route("/kg/{}", id)))

    def graphs(self) -> Listing[GraphSummary]:
        return Listing.of(GraphSummary, (each for page in self._pages("/kg") for each in page["graphs"]))

    def triples(self, id: str, *, entity: str | None = None, relation: str | None = None) -> Listing[Triple]:
        """The triples of the graph's present version: all, or those of an entity or a relation."""
        params = {"format": "csv", "entity": entity, "relation": relation}
        text = self._connection.send("GET", route("/kg/{}/triples", id), params).content.decode()
        rows = islice(csv.reader(io.StringIO(text, newline="")), 1, None)
        # The server puts a space before a name that a spreadsheet would compute. No name starts with one.
        return Listing(((h.lstrip(" "), r.lstrip(" "), t.lstrip(" ")) for h, r, t in rows), TRIPLE)

    def save_triples(
        self, id: str, path: str | os.PathLike[str], *, entity: str | None = None, relation: str | None = None
    ) -> Path:
        """Write the graph as `.tsv`, `.csv`, `.nt` or `.parquet`."""
        return self._save(route("/kg/{}/triples", id), path, entity=entity, relation=relation)

    def label(
        self,
        id: str,
        labels: Table | Mapping[Any, str | Mapping[str, Any]],
        *,
        of: Literal["entities", "relations"] | None = None,
        columns: Mapping[str, str | int] | None = None,
        if_match: int | None = None,
        **file: Unpack[FileOptions],
    ) -> LabelCounts:
        """Replace the entities' or the relations' label table. A dict gives each name its label, or a dict.

        columns: those to read as id, label, description, aliases and type, by name or position from 1.
        """
        with open_labels(labels) as (filename, content):
            path, params = (
                route("/kg/{}/labels", id),
                {"filename": filename, "of": of, **(columns or {}), **file},
            )
            reply = self._connection.write("PUT", path, params, if_match=if_match, content=content)
        return LabelCounts.model_validate(reply)

    def save_labels(self, id: str, path: str | os.PathLike[str]) -> Path:
        """Write every label, alias, description, type and attribute as `.tsv`, `.csv` or `.parquet`."""
        return self._save(route("/kg/{}/labels", id), path)

    def entities(
        self, id: str, q: str = "", *, type: str | None = None, limit: int | None = None
    ) -> Listing[DescribedEntity]:
        """The entities whose name or label holds `q`, the closest first."""
        pages = list(self._pages(route("/kg/{}/entities", id), limit, q=q, type=type))
        if len({page["version"] for page in pages}) > 1:
            raise Conflict(f"The graph {id!r} changed while its entities were listed. Ask again.")
        return Listing.of(DescribedEntity, (each for page in pages for each in page["entities"]))

    def snapshots(self, id: str) -> Listing[SnapshotSummary]:
        """The one that answers comes first."""
        reply = self._connection.get(route("/kg/{}/snapshots", id))
        return Listing.of(SnapshotSummary, reply["snapshots"])

    def pin(self, id: str, snapshot: str) -> SnapshotSummary:
        """Keep a snapshot from being swept."""
        path = route("/kg/{}/snapshots/{}/pin", id, snapshot)
        return SnapshotSummary.model_validate(self._connection.write("PUT", path))

    def unpin(self, id: str, snapshot: str) -> SnapshotSummary:
        path = route("/kg/{}/snapshots/{}/pin", id, snapshot)
        return SnapshotSummary.model_validate(self._connection.write("DELETE", path))

    def models(self) -> Listing[Model]:
        return Listing.of(Model, (each for page in self._pages("/models") for each in page["models"]))

    def model(self, id: str) -> Model:
        return Model.model_validate(self._connection.get(route("/models/{}", id)))

    def delete_model(self, id: str) -> None:
        self._delete(route("/models/{}", id), None)

    def save_weights(self, id: str, path: str | os.PathLike[str]) -> Path:
        return self._connection.download(route("/models/{}/weights", id), {}, path)

    def upload_weights(self, id: str, path: str | os.PathLike[str]) -> Model:
        """Create or replace a model from a file that `save_weights` or `kgserve train` wrote."""
        with open_table(path) as (_, content):
            reply = self._connection.write("PUT", route("/models/{}/weights", id), content=content)
        return Model.model_validate(reply)

    def _delete(self, path: str, if_match: int | None) -> None:
        # Under its ETag, a repeat cannot remove what someone has created since. Not finding it is success.
        etag = self._connection.send("GET", path).headers.get("ETag")
        with suppress(NotFound):
            self._connection.write("DELETE", path, if_match=etag if if_match is None else if_match)
