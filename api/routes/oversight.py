"""What agents would see, what they got, and how the record is doing."""

from fastapi import APIRouter
from pydantic import Field

from api.http.callers import OwnerGrant
from api.http.dependencies import RecordGrant, Service
from api.http.paging import Page, Paging
from learner_memory._base.validation import Code, Id, Value
from learner_memory._control.audit_log import Recipient
from learner_memory._control.oversight import Metrics, Preview, Stats
from learner_memory._recall.search import MAX_QUERY_LENGTH
from learner_memory.scopes import Scope

router = APIRouter(tags=["oversight"])


class PreviewRequest(Value):
    grant_id: Id | None = Field(None, description="Give this or `scope`.")
    scope: Scope | None = Field(None, description="A scope that is only proposed.")
    query: str = Field("", max_length=MAX_QUERY_LENGTH, description="A message, to see the prompt that it would get.")
    purpose: Code | None = None


@router.post("/grants/preview")
def preview(asked: PreviewRequest, service: Service, owner: OwnerGrant) -> Preview:
    """Exactly what an agent would see. Nothing is granted."""
    return service.oversight.preview(grant=owner, **dict(asked))


@router.get("/recipients")
def recipients(service: Service, owner: OwnerGrant, paging: Paging) -> Page[Recipient]:
    """Who received what, the most recent first."""
    return paging.page(service.oversight.recipients(grant=owner))


@router.get("/stats")
def stats(service: Service, grant: RecordGrant) -> Stats:
    """How the visible memories are distributed, and the size of their graph."""
    return service.oversight.stats(grant=grant)


@router.get("/stats/oversight")
def own_metrics(service: Service, owner: OwnerGrant) -> Metrics:
    """For this record: how much was withheld, corrected, stale, disputed or refused."""
    return service.oversight.metrics(grant=owner)
