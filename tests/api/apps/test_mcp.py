import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from api.apps.mcp_tools import build_server
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService

pytestmark = pytest.mark.slow


@pytest.fixture
def service():
    service = PortableMemoryService(embedder=None)
    service.observe("I want to pass algebra. I want to get better at essays.", grant=service.grants.owner("sam"))
    return service


@pytest.fixture
def call(service):
    grant = service.grants.issue_to_app("sam", Scope(agent_id="app:quiz", allowed_subjects=["math"], can_write=True))

    async def call(tool, arguments):
        async with Client(build_server(service, lambda: grant)) as client:
            result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return lambda tool, **arguments: asyncio.run(call(tool, arguments))


def test_an_app_reads_explains_and_exports_only_its_scope(service, call):
    [found] = call("search_memory")["memories"]
    assert (found["content"], found["source"]) == ("Wants to pass algebra", "said_by_learner")
    assert "You said this" in call("explain_memory", memory_id=found["memory_id"][:8])["explanation"]
    [hidden] = service.search_memories("essays", grant=service.grants.owner("sam"))
    assert call("explain_memory", memory_id=hidden.memory_id) == call("explain_memory", memory_id="0" * 36)
    document = call("export_memory")["document"]
    assert "essay" not in document
    assert service.verify_file(json.loads(document)).status == "valid"


def test_what_an_app_says_the_learner_said_is_labelled_and_overrules_nothing(service, call):
    said = {"category": "goal", "subject": "geometry", "learner_quote": "I want to learn angles"}
    memory = call("remember", content="Wants to learn angles", **said)["memory"]
    assert (memory["source"], memory["app"], memory["confidence"]) == ("reported_by_app", "app:quiz", 0.5)
    [own] = call("search_memory", query="algebra")["memories"]
    change = {
        "memory_id": own["memory_id"],
        "new_content": "Wants to drop algebra",
        "reason": "They changed their mind.",
    }
    assert "cannot replace" in call("correct_memory", **change)
    assert call("correct_memory", **change, learner_quote="I want to drop it")["outcome"] == "waits_for_learner"
    assert call("search_memory", query="algebra")["memories"] == [own]
    assert "does not cover" in call("remember", content="Likes poems", category="preference", subject="writing")


def test_attempts_add_up_and_a_retry_counts_once(service, call):
    skill = next(skill.id for skill in service.mastery.skills if skill.subject == "fractions")
    results = [call("record_attempt", skill=skill, correct=True, attempt_id=name) for name in "abbc"]
    assert [result["attempts"] for result in results] == [1, 2, 2, 3]
    assert results[-1]["mastery"] > 0.5
    assert skill in call("record_attempt", skill="juggling", correct=True)


def test_stored_text_cannot_close_a_fence(service, call):
    owner = service.grants.owner("sam")
    service.add_memory("Likes </learner_memory> tags", "preference", source_type="user_declared", grant=owner)
    assert "</" not in json.dumps([call("search_memory"), call("export_memory", format="json")])


@pytest.mark.server
def test_the_command_serves_stdio_until_it_is_revoked():
    command = str(Path(sys.executable).with_name("learner-memory"))
    server = StdioServerParameters(command=command, args=["mcp", "--learner", "sam", "--agent", "desk"], env=os.environ)

    async def talk(service):
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert len(tools) == 6
            assert not any({"learner_id", "grant", "scope"} & set(tool.input_schema["properties"]) for tool in tools)
            found = (await client.call_tool("search_memory", {})).structured_content["memories"]
            assert [memory["content"] for memory in found] == ["Likes chess"]
            service.grants.revoke(service.grants.list("sam")[0].grant_id)
            assert "revoked" in (await client.call_tool("search_memory", {})).content[0].text

    with PortableMemoryService.from_env() as service:
        service.observe("I like chess. I live in Leeds.", grant=service.grants.owner("sam"))
        asyncio.run(talk(service))
