"""What both retrievers return."""

from typing import Any

from kgserve.client import Client

DEFAULT_FACTS = 20


def retrieve_facts(client: Client, graph: str, question: str, k: int) -> list[tuple[str, dict[str, Any]]]:
    """Each fact's line for a prompt, the best first, with its fields. The line marks a predicted fact."""
    asked = client.ask(graph, question, max_facts=k)
    source = {"graph": graph, "version": asked.version, "stale": asked.stale}
    # Vector stores and caches refuse None in metadata.
    fields = [fact.model_dump(exclude={"text"}, exclude_none=True) | source for fact in asked.facts]
    return list(zip(asked.context.split("\n") if fields else [], fields, strict=True))
