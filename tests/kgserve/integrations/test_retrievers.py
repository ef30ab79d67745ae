import asyncio

import pytest
from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.prompts import ChatPromptTemplate
from llama_index.core import get_response_synthesizer
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine

from kgserve.errors import NotFound
from kgserve.integrations.langchain import LangChainRetriever
from kgserve.integrations.llama_index import LlamaIndexRetriever

QUESTION = "Who is the grandparent of Ann0?"
STATED, PREDICTED = "Parent0, is a parent of, Ann0", "Elder0, grandparent of, Ann0 (predicted, probability"


def test_langchain_gets_the_facts_into_a_prompt(client, kin):
    retriever = LangChainRetriever(client=client, graph=kin, k=5)
    documents = retriever.invoke(QUESTION)

    assert [each.page_content for each in documents] == client.ask(kin, QUESTION, max_facts=5).context.split(
        "\n"
    )
    (guess,) = [each.metadata for each in documents if each.page_content.startswith(PREDICTED)]
    assert (guess["graph"], guess["tail"], guess["known"]) == (kin, "ann0", False)
    assert asyncio.run(retriever.ainvoke(QUESTION)) == documents
    assert retriever.batch([QUESTION, "Hello?"]) == [documents, []]

    facts = retriever | (lambda found: "\n".join(each.page_content for each in found))
    chain = {"facts": facts} | ChatPromptTemplate.from_template("{facts}") | ParrotFakeChatModel()
    assert STATED in chain.invoke(QUESTION).content
    with pytest.raises(NotFound, match="absent"):
        LangChainRetriever(client=client, graph="absent").invoke(QUESTION)


def test_llama_index_gets_the_facts_into_a_prompt(client, kin):
    retriever = LlamaIndexRetriever(client=client, graph=kin, k=5)
    nodes = retriever.retrieve(QUESTION)

    assert [each.score for each in nodes] == [
        each.probability for each in client.ask(kin, QUESTION, max_facts=5).facts
    ]
    assert [each.node_id for each in asyncio.run(retriever.aretrieve(QUESTION))] == [
        each.node_id for each in nodes
    ]
    assert retriever.retrieve("Hello?") == []

    # This model replies with its prompt.
    prompt = str(RetrieverQueryEngine(retriever, get_response_synthesizer(llm=MockLLM())).query(QUESTION))
    assert STATED in prompt
    assert PREDICTED in prompt
    assert kin not in prompt
