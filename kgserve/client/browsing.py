"""Looking around an embedded graph."""

from typing import Any, TypeVar

from pydantic import BaseModel

from kgserve.client.base import Calls
from kgserve.client.connection import route
from kgserve.client.listing import Answers
from kgserve.replies.browsing import Point, Relation, SuitedQuestion

M = TypeVar("M", bound=BaseModel)


class BrowsingCalls(Calls):
    def relations(
        self,
        id: str,
        q: str = "",
        *,
        limit: int | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Relation]:
        """The relations whose name or label holds `q`, the closest first."""
        return self._listed(id, "relations", Relation, limit, q=q, snapshot=snapshot, space=space)

    def questions(
        self,
        id: str,
        entity: str,
        *,
        limit: int | None = None,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[SuitedQuestion]:
        """What to ask about an entity: relations that it lacks though entities like it have them, then its own."""
        return self._listed(
            id, "questions", SuitedQuestion, limit, entity=entity, snapshot=snapshot, space=space
        )

    def map(
        self, id: str, entity: str | None = None, *, snapshot: str | None = None, space: str | None = None
    ) -> Answers[Point]:
        """The best-connected entities, and `entity`, in a plane where similar vectors lie close together."""
        reply = self._connection.get(route("/kg/{}/map", id), entity=entity, snapshot=snapshot, space=space)
        return Answers.read(Point, reply["points"], reply)

    def _listed(self, id: str, field: str, shape: type[M], limit: int | None, **params: Any) -> Answers[M]:
        pages = list(self._pages(route("/kg/{}/{}", id, field), limit, **params))
        return Answers.read(shape, (each for page in pages for each in page[field]), pages[0])
