"""A retriever for LangChain."""

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from kgserve.client import Client
from kgserve.integrations.facts import DEFAULT_FACTS, retrieve_facts


class LangChainRetriever(BaseRetriever):
    """The `k` facts of `graph` that best answer a question, each as a document."""

    client: Client
    graph: str
    k: int = DEFAULT_FACTS

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        facts = retrieve_facts(self.client, self.graph, query, self.k)
        return [Document(line, metadata=fields) for line, fields in facts]
