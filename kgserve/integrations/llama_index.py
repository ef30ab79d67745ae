"""A retriever for LlamaIndex."""

import asyncio
import json
import uuid
from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from kgserve.client import Client
from kgserve.integrations.facts import DEFAULT_FACTS, retrieve_facts


class LlamaIndexRetriever(BaseRetriever):
    """The `k` facts of `graph` that best answer a question, each as a node whose score is its probability."""

    def __init__(self, *, client: Client, graph: str, k: int = DEFAULT_FACTS, **options: Any) -> None:
        super().__init__(**options)
        self.client, self.graph, self.k = client, graph, k

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        facts = retrieve_facts(self.client, self.graph, query_bundle.query_str, self.k)
        return [
            NodeWithScore(node=_node(line, fields), score=fields["probability"]) for line, fields in facts
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(line: str, fields: dict[str, Any]) -> TextNode:
    # A fact that two questions find is one node.
    identity = json.dumps([fields[name] for name in ("graph", "head", "relation", "tail")])
    return TextNode(
        id_=str(uuid.uuid5(uuid.NAMESPACE_OID, identity)),
        text=line,
        metadata=fields,
        # The line says it all, and LlamaIndex would put every field into the prompt.
        excluded_llm_metadata_keys=list(fields),
        excluded_embed_metadata_keys=list(fields),
    )
