"""Finding past lessons. Every answer says whether the grant allowed it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from api.http.dependencies import AccountBook, Service, User, grant_for
from api.http.errors import ErrorBody
from api.http.paging import MAX_PAGE
from api.routes.episodes import ForAgent
from api.services.sharing import Sharing
from learner_memory._base.error_table import ApiError
from learner_memory._base.validation import MAX_ID_LENGTH
from learner_memory._recall.episodes.schema import CanvasAction, CanvasType, Episode, TurnHit
from learner_memory._recall.search import MAX_QUERY_LENGTH
from learner_memory.errors import AccessDenied
from learner_memory.grants import Grant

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
    accounts: AccountBook
    account: User
    learner: Annotated[
        str | None, Query(max_length=MAX_ID_LENGTH, description="Whose record, for a guardian or a teacher.")
    ] = None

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
            return retrieve(grant=grant, **asked.model_dump(exclude={"agent_id"}))


Retrieval = Annotated[_Retrieval, Depends()]
router = APIRouter(
    prefix="/api/episodes/retrieve",
    tags=["episodes"],
    responses={403: {"model": Refused, "description": "There is no grant, or it has ended."}},
)


@router.post("/temporal")
def retrieve_temporal(asked: Temporal, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes of the last so many days, newest first."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_temporal, asked))


@router.post("/semantic")
def retrieve_semantic(asked: Semantic, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes that match the query, best first."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_semantic, asked))


@router.post("/contextual")
def retrieve_contextual(asked: Contextual, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    """Episodes for a task, by relevance, recency and the learner's feedback."""
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_contextual, asked))


@router.post("/by-canvas-type")
def retrieve_by_canvas_type(asked: ByCanvas, service: Service, retrieval: Retrieval) -> FoundEpisodes:
    return FoundEpisodes(episodes=retrieval.run(service.episodes.retrieve_by_canvas_type, asked))


@router.post("/turns")
def search_turns(asked: Semantic, service: Service, retrieval: Retrieval) -> FoundTurns:
    """Single turns that match, best first. The query may name a time."""
    return FoundTurns(turns=retrieval.run(service.episodes.search_turns, asked))


@router.get("/{episode_id}")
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
