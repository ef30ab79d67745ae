"""What an agent can do with a graph. The docstrings are what it reads. Replies are short, to save its context."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field

from kgserve.client import Client
from kgserve.errors import Conflict, Forbidden, InvalidInput, Problem
from kgserve.replies.answers import Link, QueryAnswer, Step, Triple

Reply = dict[str, Any]
GraphId = Annotated[str | None, Field(description="A graph's id. Leave it out if there is only one.")]
Count = Annotated[int, Field(ge=1, le=100, description="The most results to return.")]
Facts = Annotated[Sequence[Triple], Field(description="Each is [head, relation, tail].")]

_MOST_STATED = 10
# Hosts give up on a tool after about a minute.
_EMBED_SECONDS = 30


class AskedPath(BaseModel):
    start: str = Field(description="An entity's name.")
    relations: list[str] = Field(description="Followed in order. `^relation` walks from tail to head.")


@dataclass(frozen=True)
class Tools:
    """`only`: the one graph that the agent may see."""

    client: Client
    only: str | None = None

    def graphs(self) -> Reply:
        """List the knowledge graphs. `predict`, `check_claim` and `query` need one that is embedded."""
        found = [self.client.graph(self.only)] if self.only else self.client.graphs()
        sizes = {"id", "entities", "relations", "triples", "stale"}
        return {
            "graphs": [each.model_dump(include=sizes) | {"embedded": bool(each.snapshot)} for each in found]
        }

    def search(self, text: str, graph: GraphId = None, k: Count = 10) -> Reply:
        """Find entities and relations by name or label. Other tools take the exact `entity` and `relation` names
        found here, not the labels. Empty text lists some of each."""
        id = self._choose(graph)
        entities = self.client.entities(id, text, limit=k)
        reply = {"entities": [_filled(each.model_dump(exclude={"attributes"})) for each in entities]}
        # Relations are listed only once the graph is embedded.
        with suppress(Conflict):
            reply["relations"] = [
                _filled(each.model_dump()) for each in self.client.relations(id, text, limit=k)
            ]
        return reply

    def ask(self, question: str, graph: GraphId = None, k: Count = 10) -> Reply:
        """Answer a question in words that mentions an entity of the graph. Start here. Returns the entities that
        were recognised, candidate answers and the facts behind them. Check that the facts answer what was asked."""
        asked = self.client.ask(self._choose(graph), question, k=k, max_facts=2 * k + 10)
        return _filled({"note": asked.note}) | {
            "topics": [_named(each.entity, each.label) for each in asked.topics],
            "answers": list(map(_answer, asked.answers)),
            "facts": asked.context.splitlines(),
            "stale": asked.stale,
        }

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        graph: GraphId = None,
        k: Count = 5,
    ) -> Reply:
        """Give two of head, relation and tail, and get the likeliest values of the third that the graph lacks, each
        with a probability and the paths that suggest it. `already_stated` lists some that the graph has."""
        id = self._choose(graph)
        links = self.client.predict(id, head, relation, tail, k=k, explain=True, include_known=not relation)
        reply = {"links": list(map(_link, links)), "stale": links.stale}
        if relation:
            start, step = (head, relation) if head else (tail or "", f"^{relation}")
            reply["already_stated"] = self._stated(id, start, step, links.snapshot)
        return reply

    def check_claim(self, head: str, relation: str, tail: str, graph: GraphId = None) -> Reply:
        """Say whether the graph states a fact, and if not, how probable it is and why. `stated_tails` are some that
        the graph has for this head and relation. A graph is incomplete, so unstated does not mean false."""
        id = self._choose(graph)
        (claim,) = scored = self.client.score(id, [(head, relation, tail)], explain=True)
        if isinstance(claim, Problem):
            raise claim.as_error()
        stated = self._stated(id, head, relation, scored.snapshot)
        return _link(claim) | {"stated_tails": stated, "stale": scored.stale}

    def query(self, paths: list[AskedPath], graph: GraphId = None, k: Count = 10) -> Reply:
        """Follow relations from an entity for several hops, across missing links too. With several paths, an
        answer must be at the end of them all. `proven` answers rest on stated facts alone."""
        answers = self.client.query(self._choose(graph), [path.model_dump() for path in paths], k=k)
        rows = [
            _answer(each) | {"paths": [list(map(_step, path)) for path in each.paths]} for each in answers
        ]
        return {"answers": rows, "stale": answers.stale}

    def change(self, add: Facts = (), remove: Facts = (), graph: GraphId = None) -> Reply:
        """Add and remove facts. Other tools answer from the graph as it was, and say `stale`, until `embed`."""
        changed = self.client.change(self._choose(graph), add=add, remove=remove)
        return changed.report | {"version": changed.version}

    def embed(self, graph: GraphId = None) -> Reply:
        """Learn the graph as it is now, so that the other tools answer from it."""
        started = self.client.start.embed(self._choose(graph))
        with suppress(TimeoutError):
            return {"embedded": True, "version": started.result(_EMBED_SECONDS).version}
        return {"embedded": False, "note": "It is still running. `graphs` shows when it has finished."}

    def _stated(self, id: str, start: str, relation: str, snapshot: str) -> list[Reply]:
        ends = self.client.query(
            id, [(start, [relation])], k=_MOST_STATED, revisit_start=True, snapshot=snapshot
        )
        return [_named(end.entity, end.label) for end in ends if end.proven]

    def _choose(self, graph: str | None) -> str:
        if self.only and graph not in (None, "", self.only):
            raise Forbidden(f"Only the graph {self.only!r} is open to you.")
        if chosen := graph or self.only:
            return chosen
        if len(ids := [each.id for each in self.client.graphs()]) != 1:
            raise InvalidInput(f"The server has {len(ids)} graphs, so say which one. `graphs` lists them.")
        return ids[0]


def _filled(fields: Reply) -> Reply:
    return {name: value for name, value in fields.items() if value not in (None, [])}


def _named(entity: str, label: str | None) -> Reply:
    return _filled({"entity": entity, "label": label})


def _answer(answer: QueryAnswer) -> Reply:
    chance = {"proven": answer.proven, "probability": round(answer.probability, 3)}
    return _named(answer.entity, answer.label) | chance


def _link(link: Link) -> Reply:
    names = link.model_dump(
        include={"head", "relation", "tail", "head_label", "relation_label", "tail_label"}
    )
    evidence = [each.text for each in link.explanation or []]
    return _filled(
        names | {"stated": link.known, "probability": round(link.probability, 3), "evidence": evidence}
    )


def _step(step: Step) -> str:
    head, tail = step.head_label or step.head, step.tail_label or step.tail
    return f"{head} -[{step.relation_label or step.relation}]-> {tail}" + (
        "" if step.known else " (predicted)"
    )
