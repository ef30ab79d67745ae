"""Starting each kind of job."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from kgserve.client.connection import Connection, encode, given, route
from kgserve.client.results import Aligned, Evaluated, Survey, Transfer
from kgserve.client.tables import Table, listed
from kgserve.client.transfer import Alignment, graphs_body
from kgserve.client.waiting import Started
from kgserve.options import (
    AnomaliesRequest,
    CompleteRequest,
    EmbedRequest,
    EvaluateRequest,
    JobOptions,
    TrainRequest,
)
from kgserve.replies.asking import Taught
from kgserve.replies.jobs import Job
from kgserve.replies.models import Decoder, Embedding, Method, Model, Preset

T = TypeVar("T")


@dataclass(frozen=True)
class Starter:
    _connection: Connection
    _wait: Callable[[str, float | None], Job]

    def embed(
        self,
        id: str,
        *,
        model: str | None = None,
        epochs: int | None = None,
        dim: int | None = None,
        seed: int | None = None,
        refit: bool | None = None,
        text: bool | None = None,
        encoder: bool | None = None,
        validation: str | None = None,
    ) -> Started[Embedding]:
        """Embed the graph's present version. With a model, `epochs=0` is the forward pass alone."""
        body = _body(EmbedRequest, locals())
        return self._start(route("/kg/{}/embed", id), Embedding.model_validate, content=body)

    def train(
        self,
        id: str,
        sources: Iterable[str],
        *,
        preset: Preset | None = None,
        decoder: Decoder | None = None,
        dim: int | None = None,
        steps: int | None = None,
        patience: int | None = None,
        seed: int | None = None,
    ) -> Started[Model]:
        """Meta-train the model `id` on stored graphs."""
        body = _body(TrainRequest, locals() | {"sources": listed(sources)})
        return self._start("/models", Model.model_validate, content=body)

    def complete(
        self,
        id: str,
        *,
        k: int | None = None,
        relations: Iterable[str] | None = None,
        head_type: str | None = None,
        tail_type: str | None = None,
        max_per_entity: int | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Started[Survey]:
        """Find the best missing links of the whole graph."""
        body = _body(CompleteRequest, locals() | {"relations": listed(relations)})
        choice = {"snapshot": snapshot, "space": space}
        return self._start(route("/kg/{}/complete", id), self._survey, choice, content=body)

    def anomalies(
        self,
        id: str,
        *,
        k: int | None = None,
        relations: Iterable[str] | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Started[Survey]:
        """Find the stated links that the rest of the graph supports least."""
        body = _body(AnomaliesRequest, locals() | {"relations": listed(relations)})
        choice = {"snapshot": snapshot, "space": space}
        return self._start(route("/kg/{}/anomalies", id), self._survey, choice, content=body)

    def teach(
        self, id: str, examples: Iterable[Mapping[str, Any] | tuple[str, Iterable[str]]]
    ) -> Started[Taught]:
        """Learn the wording for `ask`. An example is `{"question": …, "answers": […]}`, or the same as a pair."""
        rows = [
            each if isinstance(each, Mapping) else {"question": each[0], "answers": listed(each[1])}
            for each in examples
        ]
        return self._start(
            route("/kg/{}/teach", id), Taught.model_validate, content=encode({"examples": rows})
        )

    def evaluate(
        self,
        id: str,
        test: str | None = None,
        *,
        method: Method | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Started[Evaluated]:
        """Measure how well the facts of the stored graph `test`, or else of a hold-out, are ranked."""
        body, choice = _body(EvaluateRequest, locals()), {"snapshot": snapshot, "space": space}
        return self._start(route("/kg/{}/evaluate", id), Evaluated.model_validate, choice, content=body)

    def align(
        self,
        first: Table,
        second: Table,
        *,
        alignments: Sequence[Table | Alignment] = (),
        align_by_name: bool | None = None,
        min_probability: float | None = None,
        seed: int | None = None,
        output: str | None = None,
    ) -> Started[Aligned]:
        """Find which entities of two graphs are one. Each input is an id, a path, a frame or triples."""
        choices = {"align_by_name": align_by_name, "min_probability": min_probability}
        options = given(choices | {"seed": seed, "output": output})
        with graphs_body({"graphs": [first, second]}, alignments, options) as body:
            return self._start("/align", Aligned.model_validate, **body)

    def transfer(
        self,
        target: Table,
        sources: Sequence[Table],
        *,
        alignments: Sequence[Table | Alignment] = (),
        features: Table | None = None,
        symmetric: Iterable[str] = (),
        align: bool | None = None,
        align_by_name: bool | None = None,
        maturity: float | None = None,
        min_probability: float | None = None,
        method: Literal["best", "msgt"] | None = None,
        vectors: bool | None = None,
        model: str | None = None,
        text: bool | None = None,
        seed: int | None = None,
        output: str | None = None,
    ) -> Started[Transfer]:
        """Complete `target` from `sources`, as a new graph. Each input is an id, a path, a frame or triples."""
        choices = {"align_by_name": align_by_name, "maturity": maturity, "min_probability": min_probability}
        choices |= {"align": align, "vectors": vectors}
        graphs = {"target": target, "sources": sources}
        options = given(
            choices | {"method": method, "model": model, "text": text, "seed": seed, "output": output}
        )
        with graphs_body(graphs, alignments, options, features, listed(symmetric)) as body:
            return self._start("/transfer", Transfer.model_validate, **body)

    def _start(
        self, path: str, read: Callable[[dict[str, Any]], T], params: Mapping[str, Any] = {}, **body: Any
    ) -> Started[T]:
        job = self._connection.write("POST", path, {**params, "wait": 0}, **body)
        return Started(job["id"], self._wait, read)

    def _survey(self, result: dict[str, Any]) -> Survey:
        if result["total"] > len(result["links"]):
            result["links"] = self._connection.get(route("/jobs/{}/links", result["job"]))["links"]
        return Survey.model_validate(result)


def _body(schema: type[JobOptions], arguments: Mapping[str, Any]) -> bytes:
    """A call's arguments are its job's options, all of them: one that its signature lacks fails here."""
    return encode({name: arguments[name] for name in schema.model_fields})
