"""`learner-memory chat`."""

import sys
import uuid
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from api.cli.display import console, turn_notices
from graph._runtime.installed import tutor_model, tutor_named
from graph.agents.base import TutorGraph, build_tutor
from learner_memory._base.config import Config
from learner_memory._base.validation import check_id, printable
from learner_memory._turn.checkpoints import RecordCheckpointer
from learner_memory.errors import InvalidInput, ModelError, PortableMemoryError
from learner_memory.nodes import LearnerContext
from learner_memory.service import PortableMemoryService, parts_of

_QUIT = {"/quit", "/exit", "quit", "exit"}
_BLOCK = '"""'


def chat(service: PortableMemoryService, arguments: Namespace) -> int:
    context = LearnerContext(check_id(arguments.learner, "learner id"))
    tutor = tutor_named(arguments.agent)
    threads = RecordCheckpointer(service, context.learner_id)  # so that an erasure elsewhere reaches this chat
    graph = build_tutor(tutor, service, tutor_model(Config.from_env()), threads)
    with suppress(PortableMemoryError):  # each turn reports any trouble with memory
        parts_of(service).reflector.reflect(context.learner_id)
    thread = str(uuid.uuid4())
    try:
        return _talk(graph, tutor.title, context, thread)
    finally:
        with suppress(PortableMemoryError):
            threads.delete_thread(thread)


def _talk(graph: TutorGraph, title: str, context: LearnerContext, thread: str) -> int:
    interactive, status = sys.stdin.isatty(), 0
    if interactive:
        print(f"{title}. Type /quit to leave. Put a draft of several lines between two lines of {_BLOCK}.")
    for message in _messages(interactive):
        try:
            _take_turn(graph, title, message, context, thread)
        except (InvalidInput, ModelError) as error:
            if isinstance(error, ModelError) and not interactive:
                raise
            print(f"Error: {error}", file=sys.stderr)
            status = 0 if interactive else 1
    return status


def _messages(interactive: bool) -> Iterator[str]:
    if interactive:
        with suppress(ImportError):
            import readline  # noqa: F401 - gives input() line editing
    block: list[str] | None = None
    with suppress(EOFError):
        while True:
            line = printable(input(("you> " if block is None else "...  ") if interactive else ""))
            if line.strip() == _BLOCK:
                if block and "".join(block).strip():
                    yield "\n".join(block)
                block = [] if block is None else None
            elif block is not None:
                block.append(line)
            elif line.strip().lower() in _QUIT:
                return
            elif line.strip():
                yield line.strip()
    if block and "".join(block).strip():
        yield "\n".join(block)


def _take_turn(graph: TutorGraph, title: str, text: str, context: LearnerContext, thread: str) -> None:
    report: dict[str, Any] = {}
    speaking = False
    events: Iterator[Any] = graph.stream(
        {"messages": [HumanMessage(text)]},
        {"configurable": {"thread_id": thread}},
        context=context,
        stream_mode=["messages", "updates"],
        durability="exit",
    )
    for mode, event in events:
        if mode == "messages" and isinstance(event[0], AIMessage) and event[0].text:
            print(("" if speaking else f"{title}: ") + printable(event[0].text), end="", flush=True)
            speaking = True
        elif mode == "updates":
            if speaking:
                print(flush=True)
                speaking = False
            for update in event.values():
                report |= update or {}
    for notice in turn_notices(report):
        console().print(notice, soft_wrap=True)
    print()
