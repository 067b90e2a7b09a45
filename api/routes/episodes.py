"""Recording lessons, and what the learner thought of them."""

from typing import Literal

from fastapi import APIRouter
from pydantic import AwareDatetime, Field

from api.http.callers import LearnerId
from api.http.dependencies import AccountBook, Service
from api.services.sharing import Sharing
from graph._runtime.installed import TUTORS
from learner_memory._base.validation import Code, Id, Value
from learner_memory._recall.episodes.schema import MAX_TURN_LENGTH, Canvas, CanvasAction, CanvasType, Episode
from learner_memory.errors import InvalidInput
from learner_memory.grants import Grant

router = APIRouter(prefix="/api/episodes", tags=["episodes"])

_PARTS_AT_ONCE = 1_000


class ForAgent(Value):
    agent_id: Id | None = Field(None, description="Runs the call under this agent's own grant, not the caller's.")


class NewTurn(Value):
    id: Id | None = Field(None, description="A turn whose id is already in the episode changes nothing.")
    speaker: Id = Field(examples=["learner"])
    text: str = Field(max_length=MAX_TURN_LENGTH)
    at: AwareDatetime | None = None
    tools: list[Code] = Field([], max_length=20)
    topic: str | None = Field(None, max_length=200)
    memory_ids: list[Id] = Field([], max_length=100, description="A grant that cannot see them cannot see the turn.")
    private: bool = False


class CanvasFields(Value):
    canvas_id: Id | None = None
    canvas_type: CanvasType | None = Field(None, description="Needed unless `canvas_id` names an earlier canvas.")
    action: CanvasAction = CanvasAction.PRESENT
    title: str | None = Field(None, max_length=200)
    content: str = Field("", max_length=MAX_TURN_LENGTH)


class NewCanvas(CanvasFields):
    canvas_type: CanvasType
    at: AwareDatetime | None = None
    turn_id: Id | None = None


class NewEpisode(ForAgent):
    session_id: Id
    turns: list[NewTurn] = Field(min_length=1, max_length=_PARTS_AT_ONCE)
    title: str | None = Field(None, max_length=200)
    canvases: list[NewCanvas] = Field([], max_length=_PARTS_AT_ONCE)


class CanvasEvent(CanvasFields, ForAgent):
    pass


class NewFeedback(ForAgent):
    thumbs: Literal["up", "down"] | None = None
    rating: int | None = Field(None, ge=1, le=5, strict=True, description="Give this or `thumbs`.")
    turn_id: Id | None = Field(None, description="Without it, the feedback is for the whole episode.")


@router.post("/create", status_code=201)
def create_episode(new: NewEpisode, service: Service, accounts: AccountBook, learner_id: LearnerId) -> Episode:
    """Adds turns to the session's episode. Chats are recorded by themselves; this is for lessons held elsewhere."""
    if tutor := TUTORS.get(new.agent_id or ""):
        service.grants.default(learner_id, tutor.scope)  # as in a first chat
    parts = new.model_dump(include={"turns", "canvases"})
    grant = _writer(service, accounts, learner_id, new)
    if episode := service.episodes.record(new.session_id, title=new.title, grant=grant, **parts):
        return episode
    raise InvalidInput("There is no episode to show. It takes two turns or a tool call, and memory must be on.")


@router.post("/{episode_id}/canvas", status_code=201)
def add_canvas(
    episode_id: str, event: CanvasEvent, service: Service, accounts: AccountBook, learner_id: LearnerId
) -> Canvas:
    """Notes a new canvas, or with `canvas_id` what the learner did with an earlier one."""
    grant = _writer(service, accounts, learner_id, event)
    return service.episodes.add_canvas(episode_id, grant=grant, **event.model_dump(exclude={"agent_id"}))


@router.post("/{episode_id}/feedback", status_code=204)
def add_feedback(
    episode_id: str, feedback: NewFeedback, service: Service, accounts: AccountBook, learner_id: LearnerId
) -> None:
    """A second thumb or rating for the same turn replaces the first."""
    grant = _writer(service, accounts, learner_id, feedback)
    service.episodes.add_feedback(episode_id, grant=grant, **feedback.model_dump(exclude={"agent_id"}))


def _writer(service: Service, accounts: AccountBook, learner_id: str, asked: ForAgent) -> Grant:
    owner = service.grants.owner(learner_id)
    return Sharing(service, accounts, owner).grant_of(asked.agent_id) if asked.agent_id else owner
