"""What the learner's checked answers add up to."""

from fastapi import APIRouter

from api.http.dependencies import RecordGrant, Service
from api.http.paging import Page, Paging
from api.routes.editing import Reasoned
from learner_memory.mastery._estimates import Estimate, RecordedAttempt

router = APIRouter(prefix="/mastery", tags=["mastery"])


@router.get("")
def estimates(service: Service, grant: RecordGrant, paging: Paging) -> Page[Estimate]:
    """One estimate for each skill that has attempts, most basic first."""
    return paging.page(service.mastery.estimates(grant=grant))


@router.post("/attempts/{attempt_id}/void")
def void_attempt(
    attempt_id: str, service: Service, grant: RecordGrant, given: Reasoned | None = None
) -> RecordedAttempt:
    """For an answer that was marked wrongly. The estimate becomes what it would have been without it."""
    reason = given.model_dump(exclude_none=True) if given else {}
    return service.mastery.void_attempt(attempt_id, grant=grant, **reason)
