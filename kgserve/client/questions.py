"""Questions about links and neighbours."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from kgserve.client.base import Calls, pieces_of
from kgserve.client.connection import Fields, given, route
from kgserve.client.listing import Answers, batch_columns
from kgserve.client.tables import Rows, listed, triples_of
from kgserve.errors import Problem
from kgserve.packing import Arrays
from kgserve.replies.answers import Link, QueryAnswer
from kgserve.replies.models import Method

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Path = Mapping[str, Any] | tuple[str, Sequence[str]]
"""`{"start": …, "relations": […]}`, or the same as a pair."""


class QuestionCalls(Calls):
    def predict(
        self,
        id: str,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        k: int = 10,
        explain: bool = False,
        include_known: bool = False,
        type: str | None = None,
        candidates: Iterable[str] | None = None,
        method: Method = "best",
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Link]:
        """Give two of head, relation and tail, and get the best candidates for the third."""
        question = given({"head": head, "relation": relation, "tail": tail})
        options: dict[str, Any] = {"k": k, "explain": explain, "include_known": include_known, "type": type}
        options |= {"method": method, "snapshot": snapshot, "space": space}
        if candidates is None:
            reply = self._connection.get(route("/kg/{}/predict", id), **question, **options)
            return Answers.read(Link, reply["predictions"], reply)
        return _only(self.predict_many(id, [question], candidates=candidates, **options), Link)

    def predict_many(
        self,
        id: str,
        queries: Iterable[Mapping[str, Any] | Sequence[str | None]],
        *,
        k: int = 10,
        explain: bool = False,
        include_known: bool = False,
        type: str | None = None,
        candidates: Iterable[str] | None = None,
        method: Method = "best",
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[list[Link] | Problem]:
        """Each query is a dict, or a triple with None for the part that is asked."""
        limits = self._connection.limits
        size = min(
            limits["max_queries"], limits["max_explained_links" if explain else "max_page"] // max(k, 1)
        )
        options: dict[str, Any] = {
            "k": k,
            "explain": explain,
            "include_known": include_known,
            "method": method,
        }
        options |= {"type": type, "candidates": listed(candidates)}
        path, choice = route("/kg/{}/predict", id), {"snapshot": snapshot, "space": space}
        replies = self._ask(path, choice, options, "queries", pieces_of(list(map(_question, queries)), size))
        return joined(replies, lambda result: _item(result, "predictions", Link), Link)

    def score(
        self,
        id: str,
        triples: Rows,
        *,
        explain: bool = False,
        method: Method = "best",
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Link | Problem]:
        """Check claims, in order. One with an unknown name gets a `Problem` in its place."""
        pieces = pieces_of(triples_of(triples), self._connection.limits["max_scored_triples"])
        options, choice = {"explain": explain, "method": method}, {"snapshot": snapshot, "space": space}
        return joined(self._ask(route("/kg/{}/score", id), choice, options, "triples", pieces), _link, Link)

    def query(
        self,
        id: str,
        paths: Iterable[Path],
        *,
        k: int = 10,
        revisit_start: bool = False,
        type: str | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[QueryAnswer]:
        """The entities that all of the paths reach, proven ones first. `^relation` walks backwards."""
        options: dict[str, Any] = {"k": k, "revisit_start": revisit_start, "type": type}
        return _only(self.query_many(id, [paths], **options, snapshot=snapshot, space=space), QueryAnswer)

    def query_many(
        self,
        id: str,
        queries: Iterable[Iterable[Path] | Mapping[str, Any]],
        *,
        k: int = 10,
        revisit_start: bool = False,
        type: str | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[list[QueryAnswer] | Problem]:
        """Each query is the `paths` of one call to `query`."""
        items = [
            {**each, "paths": _paths(each["paths"])}
            if isinstance(each, Mapping) and "paths" in each
            else {"paths": _paths(each)}
            for each in queries
        ]
        limits = self._connection.limits
        pieces = pieces_of(items, min(limits["max_queries"], limits["max_answers_in_all"] // max(k, 1)))
        options = {"k": k, "revisit_start": revisit_start, "type": type}
        path, choice = route("/kg/{}/query", id), {"snapshot": snapshot, "space": space}
        replies = self._ask(path, choice, options, "queries", pieces)
        return joined(replies, lambda result: _item(result, "answers", QueryAnswer), QueryAnswer)


def joined(
    replies: Iterable[tuple[Fields, Arrays]], read: Callable[[Any], T], row: type[BaseModel]
) -> Answers[T]:
    """The results of a batch's pieces. `row` is the shape of a row of their frame."""
    results: list[T] = []
    for reply, _ in replies:
        results += map(read, reply["results"])
    return Answers(results, batch_columns(row.model_fields), reply)


def _question(query: Mapping[str, Any] | Sequence[str | None]) -> Any:
    if isinstance(query, Mapping | str) or len(query) != 3:
        return query
    return {"head": query[0], "relation": query[1], "tail": query[2]}


def _paths(paths: Any) -> list[Any]:
    each = [paths] if isinstance(paths, Mapping) else list(paths)
    if each and isinstance(each[0], str):
        each = [each]
    return [
        path
        if isinstance(path, Mapping) or len(path) != 2
        else {"start": path[0], "relations": listed(path[1])}
        for path in each
    ]


def _item(result: Fields, field: str, shape: type[M]) -> list[M] | Problem:
    return (
        Problem(**result["error"]) if result.get("error") else list(map(shape.model_validate, result[field]))
    )


def _link(result: Fields) -> Link | Problem:
    return Problem(**result["error"]) if "error" in result else Link.model_validate(result)


def _only(batch: Answers[list[M] | Problem], shape: type[M]) -> Answers[M]:
    if isinstance(batch[0], Problem):
        raise batch[0].as_error()
    return Answers(batch[0], shape.model_fields, vars(batch))
