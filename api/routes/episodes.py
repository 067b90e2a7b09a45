"""Recording lessons and what the learner thought of them, and finding them again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import AwareDatetime, BaseModel, Field

from api.http.dependencies import AllAccounts, LearnerId, Service, User, Whose, grant_for
from api.http.errors import ErrorBody
from api.http.paging import MAX_PAGE
from api.services.sharing import Sharing
from graph._runtime.installed_tutors import TUTORS
from learner_memory import AccessDenied, Grant, InvalidInput
from learner_memory._base.error_table import ApiError
from learner_memory._base.validation import Code, Id, Value
from learner_memory._recall.episodes.schema import MAX_TURN_LENGTH, Canvas, CanvasAction, CanvasType, Episode, TurnHit
from learner_memory._recall.search import MAX_QUERY_LENGTH

recording = APIRouter(prefix="/api/episodes", tags=["episodes"])

_PARTS_AT_ONCE = 1_000


class ForAgent(Value):
    agent_id: Id | None = Field(None, description="Runs the call under this agent's own grant, not the caller's.")

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"agent_id"})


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


def _own_grants(service: Service, accounts: AllAccounts, learner_id: LearnerId) -> Sharing:
    return Sharing(service, accounts, service.grants.owner(learner_id))


OwnGrants = Annotated[Sharing, Depends(_own_grants)]


@recording.post("/create", status_code=201)
def create_episode(new: NewEpisode, service: Service, own: OwnGrants) -> Episode:
    """Adds turns to the session's episode. Chats are recorded by themselves; this is for lessons held elsewhere."""
    if tutor := TUTORS.get(new.agent_id or ""):
        service.grants.default(own.owner.learner_id, tutor.scope)  # as in a first chat
    parts = new.model_dump(include={"turns", "canvases"})
    if episode := service.episodes.record(new.session_id, title=new.title, grant=_writer(own, new), **parts):
        return episode
    raise InvalidInput("There is no episode to show. It takes two turns or a tool call, and memory must be on.")


@recording.post("/{episode_id}/canvas", status_code=201)
def add_canvas(episode_id: str, event: CanvasEvent, service: Service, own: OwnGrants) -> Canvas:
    """Notes a new canvas, or with `canvas_id` what the learner did with an earlier one."""
    return service.episodes.add_canvas(episode_id, grant=_writer(own, event), **event.arguments())


@recording.post("/{episode_id}/feedback", status_code=204)
def add_feedback(episode_id: str, feedback: NewFeedback, service: Service, own: OwnGrants) -> None:
    """A second thumb or rating for the same turn replaces the first."""
    service.episodes.add_feedback(episode_id, grant=_writer(own, feedback), **feedback.arguments())


def _writer(own: Sharing, asked: ForAgent) -> Grant:
    return own.grant_of(asked.agent_id) if asked.agent_id else own.owner


TimeRange = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,4}d$", description="A number of days.", examples=["30d"])]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Words = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_LENGTH)]


class GovernanceCheck(BaseModel):
    allowed: bool
    reason: str


class Allowed(BaseModel):
    governance_check: GovernanceCheck = GovernanceCheck(allowed=True, reason="The grant allows this.")


class Refused(ErrorBody):
    governance_check: GovernanceCheck


class FoundEpisodes(Allowed):
    episodes: list[Episode]


class FoundEpisode(Allowed):
    episode: Episode


class FoundTurns(Allowed):
    turns: list[TurnHit]


class Temporal(ForAgent):
    time_range: TimeRange = "7d"
    limit: Limit = 50


class Semantic(ForAgent):
    query: Words
    limit: Limit = 10


class Contextual(ForAgent):
    current_task: Words
    limit: Limit = 5


class ByCanvas(ForAgent):
    canvas_type: CanvasType
    action: CanvasAction | None = None
    time_range: TimeRange | None = None
    limit: Limit = 50


@dataclass
class _Retrieval:
    service: Service
    accounts: AllAccounts
    account: User
    learner: Whose = None

    @contextmanager
    def grant(self, agent_id: str | None) -> Iterator[Grant]:
        try:
            grant = grant_for(self.service, self.accounts, self.account, self.learner)
            yield Sharing(self.service, self.accounts, grant).grant_of(agent_id) if agent_id else grant
        except AccessDenied as refusal:
            check = GovernanceCheck(allowed=False, reason=refusal.public)
            raise ApiError(403, "access_denied", refusal.public, governance_check=check) from None

    def run(self, retrieve: Callable[..., list[Any]], asked: ForAgent) -> list[Any]:
        with self.grant(asked.agent_id) as grant:
            return retrieve(grant=grant, **asked.arguments())


Retrieval = Annotated[_Retrieval, Depends()]
# Every answer says whether the grant allowed it.
finding = APIRouter(
    prefix="/api/episodes/retrieve",
    tags=["episodes"],
    responses={403: {"model": Refused, "description": "There is no grant, or it has ended."}},
)


@finding.post("/temporal")
def retrieve_temporal(asked: Temporal, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes of the last so many days, newest first."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_temporal, asked))


@finding.post("/semantic")
def retrieve_semantic(asked: Semantic, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes that match the query, best first."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_semantic, asked))


@finding.post("/contextual")
def retrieve_contextual(asked: Contextual, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes for a task, by relevance, recency and the learner's feedback."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_contextual, asked))


@finding.post("/by-canvas-type")
def retrieve_by_canvas_type(asked: ByCanvas, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_by_canvas_type, asked))


@finding.post("/turns")
def search_turns(asked: Semantic, service: Service, retrieval: Retrieval) -> FoundTurns:
    """Single turns that match, best first. The query may name a time."""
    return FoundTurns(turns=retrieval.run(service.episodes.search_turns, asked))


@finding.get("/{episode_id}")
def retrieve_sequential(
    episode_id: str,
    service: Service,
    retrieval: Retrieval,
    agent_id: Annotated[str | None, Query(description=ForAgent.model_fields["agent_id"].description)] = None,
    include_canvas: bool = True,
    include_feedback: bool = True,
) -> FoundEpisode:
    """The whole episode, with its turns."""
    with retrieval.grant(agent_id) as grant:
        episode = service.episodes.retrieve_sequential(
            episode_id, grant=grant, include_canvas=include_canvas, include_feedback=include_feedback
        )
    return FoundEpisode(episode=episode)
