"""Who may see what."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import AwareDatetime, Field

from api.http.callers import OwnerGrant, OwnSharing
from api.http.dependencies import Service
from api.http.paging import Page, Paging
from api.services.sharing import AGENT_ID
from learner_memory._base.validation import MAX_ID_LENGTH, Value
from learner_memory.grants import Grant
from learner_memory.schema import Category
from learner_memory.scopes import Scope

router = APIRouter(prefix="/grants", tags=["grants"])

Subjects = Annotated[list[str], Field(max_length=100, description='`"*"` means all.', examples=[["math"]])]


class Terms(Value):
    """The fields of a scope. One that is left out keeps its value, or in a new grant takes the library's default."""

    allowed_subjects: Subjects | None = None
    allowed_categories: list[Category] | None = Field(None, max_length=100)
    allowed_purposes: list[str] | None = Field(None, min_length=1, max_length=20, examples=[["tutoring"]])
    include_inferred: bool | None = None
    include_general: bool | None = None
    can_write: bool | None = None
    episodes_of: list[str] | None = Field(None, max_length=100, examples=[["math_tutor"]])

    def given(self) -> dict[str, object]:
        return {name: value for name in Terms.model_fields if (value := getattr(self, name)) is not None}


class Lasting(Value):
    expires_at: AwareDatetime | None = Field(None, description="Without it, the grant lasts until it is revoked.")


class Narrowing(Terms):
    expires_at: AwareDatetime | None = Field(None, description="Brings the grant's end forward.")


class NewGrant(Terms, Lasting):
    agent_id: str = Field(pattern=AGENT_ID, examples=["science_app"])


class ProviderConsent(Terms, Lasting):
    provider: str = Field(max_length=MAX_ID_LENGTH, description="One that MEMORY_PROVIDERS names.", examples=["mem0"])


class Share(Terms, Lasting):
    teacher: str = Field(min_length=1, max_length=MAX_ID_LENGTH, description="Their username.")


@router.get("")
def list_grants(service: Service, owner: OwnerGrant, paging: Paging) -> Page[Grant]:
    """Every grant ever given, newest first."""
    return paging.page(service.grants.list(owner.learner_id, grant=owner)[::-1])


@router.post("", status_code=201)
def issue_grant(new: NewGrant, sharing: OwnSharing) -> Grant:
    """Gives an outside agent a grant. A built-in tutor gets its own in its first chat."""
    return sharing.issue(Scope(**new.given(), agent_id=new.agent_id), new.expires_at)


@router.post("/share", status_code=201)
def share_with_teacher(share: Share, sharing: OwnSharing) -> Grant:
    """Gives a teacher a grant, in place of any that they had."""
    return sharing.share(share.teacher, share.given(), share.expires_at)


@router.post("/provider", status_code=201)
def allow_provider(allowed: ProviderConsent, sharing: OwnSharing) -> Grant:
    """Lets the tutors use an outside memory service for this learner. By default it gets all but guesses."""
    return sharing.allow_provider(allowed.provider, allowed.given(), allowed.expires_at)


@router.post("/{grant_id}/narrow")
def narrow_grant(grant_id: str, terms: Narrowing, sharing: OwnSharing) -> Grant:
    return sharing.narrow(grant_id, terms.given(), terms.expires_at)


@router.post("/{grant_id}/revoke")
def revoke_grant(grant_id: str, service: Service, owner: OwnerGrant) -> Grant:
    return service.grants.revoke(grant_id, grant=owner)


@router.post("/{grant_id}/renew", status_code=201)
def renew_grant(grant_id: str, sharing: OwnSharing, lasting: Lasting | None = None) -> Grant:
    """Ends a grant and gives a new one with the scope that it first had. This undoes a revocation or a narrowing."""
    return sharing.renew(grant_id, lasting.expires_at if lasting else None)
