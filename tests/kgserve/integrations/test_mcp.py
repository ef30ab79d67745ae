import asyncio
import sys
import uuid

import mcp
import pytest

from kgserve.integrations.mcp import create_server
from tests.support.processes import environment, families

READING = ["graphs", "search", "ask", "predict", "check_claim", "query"]


@pytest.fixture
def agent(client):
    """Makes a function that calls a tool through the SDK's client, and gives its reply or its error's text."""

    def agent(**options):
        async def call(server, tool, arguments):
            async with mcp.Client(server) as session:
                result = await session.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        server = create_server(client, **options)
        return lambda tool, **arguments: asyncio.run(call(server, tool, arguments))

    return agent


def test_the_command_speaks_over_stdio_and_only_reads(server, kin):
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "kgserve.integrations.mcp", "--graph", kin],
        env=environment(url=server.url),
    )

    async def use():
        async with mcp.Client(command) as session:
            tools = (await session.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
                READING, True
            )
            assert (await session.call_tool("change", {"add": [["a", "r", "b"]]})).is_error
            return await session.call_tool("ask", {"question": "Who is the sibling of Ann1?"})

    asked = asyncio.run(use()).structured_content
    assert asked["topics"] == [{"entity": "ann1", "label": "Ann1"}]
    assert asked["answers"][0]["entity"] == "bob1"
    assert "Ann1, sibling of, Bob1" in asked["facts"]


def test_search_predict_check_and_query(agent, kin):
    call = agent(graph=kin)
    assert call("search", text="Elder17")["entities"][0] == {
        "entity": "elder17",
        "label": "Elder17",
        "types": ["Person"],
    }
    assert call("search", text="is a parent")["relations"][0]["relation"] == "parent_of"

    assert call("predict", relation="parent_of", tail="ann0")["already_stated"][0]["entity"] == "parent0"
    assert call("predict", head="elder0", tail="bob0")["links"][0]["stated"]
    (guess,) = call("predict", head="elder0", relation="grandparent_of", k=1)["links"]
    assert (guess["tail"], guess["stated"]) == ("ann0", False)
    assert any("Parent0" in path for path in guess["evidence"])

    likely, wrong = (
        call("check_claim", head="elder0", relation="grandparent_of", tail=each) for each in ("ann0", "ann7")
    )
    assert wrong["probability"] < 0.5 < likely["probability"]
    assert wrong["stated_tails"] == [{"entity": "bob0", "label": "Bob0"}]

    (answer,) = call("query", paths=[{"start": "bob5", "relations": ["^sibling_of"]}], k=1)["answers"]
    assert (answer["proven"], answer["paths"]) == (True, [["Ann5 -[sibling_of]-> Bob5"]])


def test_an_agent_is_told_what_went_wrong(agent, kin, upload):
    other, call = upload().removeprefix("/kg/"), agent()
    assert "'elder0'" in call("check_claim", head="eldr0", relation="parent_of", tail="ann0", graph=kin)
    assert "say which one" in call("search", text="ann")
    assert "embed" in call("predict", head="ann0", relation="lives_in", graph=other)
    assert call("search", text="ann1", graph=other, k=1) == {"entities": [{"entity": "ann1"}]}

    confined = agent(graph=kin)
    assert [each["id"] for each in confined("graphs")["graphs"]] == [kin]
    assert "Only the graph" in confined("search", text="ann", graph=other)


def test_a_writable_server_changes_facts_and_embeds(agent, client):
    id = client.upload(f"m{uuid.uuid4().hex[:12]}", families(2)).id
    call, claim = agent(graph=id, writable=True), {"head": "cy", "relation": "sibling_of", "tail": "ann0"}
    assert call("change", add=[list(claim.values())])["added"] == 1
    assert call("embed") == {"embedded": True, "version": 2}
    assert call("check_claim", **claim)["stated"]
