"""Our memory in someone else's graph, and in LangChain's `create_agent`."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from learner_memory.errors import AccessDenied, InvalidInput
from learner_memory.middleware import LearnerMemoryMiddleware
from learner_memory.nodes import LearnerMemory
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService
from tests.support.loopback import Call
from tests.support.scripted import ScriptedModel

SCOPE = Scope(agent_id="science", allowed_subjects=["science"], can_write=True)


@dataclass
class Context:
    pupil: str = ""


class State(TypedDict):
    messages: Annotated[list, add_messages]
    points: int


def own_graph(service, model):
    memory = LearnerMemory(service, SCOPE, learner_key="pupil")
    remembering = memory.wrap(model).bind_tools(memory.tools())
    builder = StateGraph(State, Context)
    builder.add_node("teach", lambda state: {"messages": [remembering.invoke(state["messages"])], "points": 1})
    builder.add_node("tools", ToolNode(memory.tools()))
    builder.add_edge(START, "teach").add_conditional_edges("teach", tools_condition).add_edge("tools", "teach")
    return memory.add_to(builder, after="teach").compile(InMemorySaver())


def agent(service, model):
    middleware = LearnerMemoryMiddleware(service, SCOPE, learner_key="pupil", tools=True)
    return create_agent(model, middleware=[middleware], context_schema=Context, checkpointer=InMemorySaver())


class Lesson:
    def __init__(self, build):
        self.service, self.model = PortableMemoryService(embedder=None), ScriptedModel()
        self.graph, self.owner = build(self.service, self.model), self.service.grants.owner("sam")

    def run(self, text, thread="t1", pupil="sam", by="invoke", **options):
        given = {"messages": [("user", text)]}, {"configurable": {"thread_id": thread}}
        return getattr(self.graph, by)(*given, context=Context(pupil), **options)

    def saved(self, thread):
        return repr(list(self.graph.get_state_history({"configurable": {"thread_id": thread}})))


@pytest.fixture(params=[own_graph, agent])
def lesson(request):
    return Lesson(request.param)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_what_is_said_in_one_thread_reaches_the_prompt_of_the_next_and_nowhere_else(lesson, asynchronous):
    lesson.service.observe("I struggle with fractions", grant=lesson.owner)
    first = lesson.run("I learn best from diagrams", by="ainvoke" if asynchronous else "invoke")
    if asynchronous:
        asyncio.run(first)
    lesson.model.replies = [lambda prompt: f"Here: {prompt[0].text} Done."]
    streamed = repr(list(lesson.run("Teach me", "t2", by="stream", stream_mode=["messages", "values", "updates"])))
    prompt = lesson.model.prompts[-1][0].text
    assert "Learns best with diagrams" in prompt and "fractions" not in prompt
    assert "Done." in streamed and "diagrams" not in streamed + lesson.saved("t2")


def test_the_graph_keeps_its_own_state():
    assert Lesson(own_graph).run("I like owls").keys() == {"messages", "points"}


def test_a_thread_is_one_learners_and_a_run_must_name_them(lesson):
    lesson.run("I like owls")
    with pytest.raises(AccessDenied):
        lesson.run("I like bats", pupil="kim")
    lesson.run("Go on")
    assert "bats" not in repr(lesson.model.prompts)
    assert [item.content for item in lesson.service.search_memories(grant=lesson.owner)] == ["Likes owls"]
    with pytest.raises(InvalidInput, match="pupil"):
        lesson.run("Hello", "t2", pupil="")


def test_the_memory_tools_leave_no_text_in_the_thread(lesson):
    lesson.service.observe("I live in Leeds", grant=lesson.owner)
    lesson.model.replies = [Call("search_memory", {"query": ""}), "Found it."]
    *_, result, reply = lesson.run("Look me up")["messages"]
    assert (result.status, reply.text) == ("success", "Found it.")
    assert "Leeds" in lesson.model.prompts[-1][0].text and "Leeds" not in lesson.saved("t1")


def test_revocation_leaves_the_lesson_running_and_erasure_reaches_the_checkpointer(lesson):
    lesson.run("I like owls")
    lesson.service.grants.revoke(lesson.service.grants.list("sam")[0].grant_id)
    assert lesson.run("Tell me about birds", "t2")["messages"][-1].text == "Let's begin."
    assert "owls" not in repr(lesson.model.prompts[-1])
    assert lesson.service.erase_learner("sam").threads_deleted == 2
    assert lesson.saved("t1") == "[]"


@pytest.mark.parametrize("first_turn", ["reply loses its mark", "model fails", "waits for an answer"])
def test_a_thread_is_its_learners_however_their_turn_ended(first_turn):
    def build(service, model):
        memory = LearnerMemory(service, SCOPE, learner_key="pupil")

        def teach(state):
            if first_turn == "waits for an answer":
                interrupt("Ready?")
            return {"messages": [("ai", memory.wrap(model).invoke(state["messages"]).text)]}

        builder = StateGraph(State, Context).add_node("teach", teach).add_edge(START, "teach")
        return memory.add_to(builder, after="teach").compile(InMemorySaver())

    lesson, thread = Lesson(build), {"configurable": {"thread_id": "t1"}}
    lesson.graph.update_state(thread, {"messages": [("ai", "Welcome")]})
    lesson.model.replies = [TimeoutError()] if first_turn == "model fails" else []
    with suppress(TimeoutError):
        lesson.run("I like owls")
    intrusion = Command(resume=True) if first_turn == "waits for an answer" else {"messages": [("user", "Hello")]}
    with pytest.raises(AccessDenied):
        lesson.graph.invoke(intrusion, thread, context=Context("kim"))
    assert lesson.service.search_memories(grant=lesson.service.grants.owner("kim")) == []
    lesson.graph.checkpointer.delete_thread("t1")
    assert lesson.run("Hello", pupil="kim")["messages"][0].text == "Hello"
