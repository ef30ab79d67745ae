"""Questions in words."""

from collections.abc import Iterable, Mapping
from typing import Any

from kgserve.client.base import Calls, pieces_of
from kgserve.client.connection import encode, given, route
from kgserve.client.listing import Answers
from kgserve.client.questions import joined
from kgserve.client.results import Answered
from kgserve.client.tables import listed
from kgserve.errors import Problem
from kgserve.replies.answers import QueryAnswer
from kgserve.replies.asking import Asked

# A piece of a batch is answered in about a second.
_PIECE = 256


class AskingCalls(Calls):
    def ask(
        self,
        id: str,
        question: str,
        *,
        entities: Iterable[str] | None = None,
        k: int = 10,
        max_facts: int = 50,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answered:
        """The question's topics and answers, and the facts for a prompt. `entities` replaces linking."""
        options = given({"entities": listed(entities), "k": k, "max_facts": max_facts})
        choice = {"snapshot": snapshot, "space": space}
        body = encode({"question": question, **options})
        reply = self._connection.send("POST", route("/kg/{}/ask", id), choice, content=body)
        return Answered.model_validate_json(reply.content)

    def ask_many(
        self,
        id: str,
        questions: Iterable[str | Mapping[str, Any]],
        *,
        k: int = 10,
        max_facts: int = 50,
        snapshot: str | None = None,
        space: str | None = None,
    ) -> Answers[Asked | Problem]:
        """Each question is a text, or `{"question": …, "entities": […]}`."""
        pieces = pieces_of([questions] if isinstance(questions, str) else list(questions), _PIECE)
        options, choice = {"k": k, "max_facts": max_facts}, {"snapshot": snapshot, "space": space}
        return joined(
            self._ask(route("/kg/{}/ask", id), choice, options, "questions", pieces),
            lambda result: Problem(**result["error"]) if "error" in result else Asked.model_validate(result),
            QueryAnswer,
        )

    def forget(self, id: str) -> None:
        """Remove what `teach` taught the graph."""
        self._connection.write("DELETE", route("/kg/{}/teach", id))
