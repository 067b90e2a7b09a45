"""Talking to a tutor."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import StreamingResponse
from pydantic import AliasChoices, Field

from api.http.callers import LearnerId
from api.http.errors import as_api_error
from api.http.paging import Page, Paging
from graph._runtime.conversations import Conversations, Thread, TurnEvent, TurnResult
from graph._runtime.installed import TUTORS, tutor_model
from learner_memory._base.config import Config
from learner_memory._base.validation import MAX_ID_LENGTH, Value
from learner_memory._writing.observing import MAX_MESSAGE_LENGTH

_STREAM = "text/event-stream"
_EVENTS = """With `stream`, server-sent events named `started` (`thread_id`), `text` (`text`), `canvas`, and last
`result`, which is the JSON reply, or `error`, which is the error body."""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    conversations = app.state.conversations = Conversations(app.state.service, tutor_model(Config.from_env()))
    try:
        yield
    finally:
        await to_thread.run_sync(conversations.close)


async def _conversations(request: Request) -> Conversations:
    conversations: Conversations = request.app.state.conversations
    return conversations


Tutors = Annotated[Conversations, Depends(_conversations)]
router = APIRouter(prefix="/chat", tags=["chat"], lifespan=_lifespan)


class ChatRequest(Value):
    message: str = Field(min_length=1, max_length=MAX_MESSAGE_LENGTH, examples=["I learn best from diagrams."])
    agent_id: str = Field(
        "math_tutor", validation_alias=AliasChoices("agent_id", "agent"), json_schema_extra={"enum": [*TUTORS]}
    )
    thread_id: str | None = Field(
        None, min_length=1, max_length=MAX_ID_LENGTH, description="Continues that thread, or starts it."
    )
    stream: bool = False
    time_zone: str | None = Field(
        None, description='The learner\'s, which "tomorrow" depends on.', examples=["America/Los_Angeles"]
    )


@router.post(
    "",
    response_model=TurnResult,
    responses={200: {"description": _EVENTS, "content": {_STREAM: {"schema": {"type": "string"}}}}},
)
async def chat(asked: ChatRequest, learner_id: LearnerId, tutors: Tutors) -> TurnResult | StreamingResponse:
    """One turn with a tutor. It runs to its end, and is remembered, even if the client leaves."""
    events = without_blocking(
        tutors.stream(learner_id, asked.agent_id, asked.message, asked.thread_id, time_zone=asked.time_zone)
    )
    first = await anext(events)  # a refused message gets its own status, not a stream
    if asked.stream:
        return StreamingResponse(_encoded(first, events), media_type=_STREAM, headers={"X-Accel-Buffering": "no"})
    [result] = [event async for event in events if isinstance(event, TurnResult)]
    return result


@router.get("/threads")
def list_threads(learner_id: LearnerId, tutors: Tutors, paging: Paging) -> Page[str]:
    """The ids of your threads, newest first."""
    return paging.page(tutors.thread_ids(learner_id))


@router.get("/threads/{thread_id:path}")
def get_thread(thread_id: str, learner_id: LearnerId, tutors: Tutors) -> Thread:
    return tutors.thread(learner_id, thread_id)


async def without_blocking(events: Iterator[TurnEvent]) -> AsyncIterator[TurnEvent]:
    """It waits outside the threads that other routes share, so slow models cannot hold those up."""
    own_thread = CapacityLimiter(1)
    while event := await to_thread.run_sync(next, events, None, limiter=own_thread, abandon_on_cancel=True):
        yield event


async def _encoded(first: TurnEvent, rest: AsyncIterator[TurnEvent]) -> AsyncIterator[str]:
    yield _frame(first.type, first.model_dump(mode="json"))
    try:
        async for event in rest:
            yield _frame(event.type, event.model_dump(mode="json"))
    except Exception as error:  # noqa: BLE001 - the status has been sent, so the stream must say it
        yield _frame("error", as_api_error(error).body())


def _frame(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"  # ASCII, so no reader finds a line break in it
