"""Reading a record."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel

from api.http.dependencies import RecordGrant, Service
from api.http.paging import MAX_PAGE, Page, Paging
from api.services.browsing import CURRENT, browse
from learner_memory._control.audit_log import AuditEntry
from learner_memory._recall.entity_graph import EntityGraph
from learner_memory._writing.disputes import Dispute
from learner_memory.schema import Category, MemoryItem, SourceType, Status

router = APIRouter(tags=["memories"])

_MAX_QUERY = 2_000


class Explanation(BaseModel):
    memory_id: str
    explanation: str


@router.get("/memories")
def list_memories(
    service: Service,
    grant: RecordGrant,
    paging: Paging,
    status: Annotated[list[Status] | None, Query(description=f"By default: {', '.join(CURRENT)}.")] = None,
    category: Category | None = None,
    subject: str | None = None,
    source_type: SourceType | None = None,
    as_of: Annotated[date | None, Query(description="Only what was true on that day.")] = None,
) -> Page[MemoryItem]:
    """Current memories, the latest change first."""
    statuses = status or (tuple(Status) if as_of else CURRENT)
    return paging.page(
        browse(
            service, grant, statuses=statuses, category=category, subject=subject, source_type=source_type, as_of=as_of
        )
    )


@router.get("/memories/history")
def history(service: Service, grant: RecordGrant, paging: Paging, memory_id: str | None = None) -> Page[MemoryItem]:
    """Every memory, including those replaced, expired or rejected. With `memory_id`, its versions, oldest first."""
    if memory_id is None:
        return paging.page(browse(service, grant))
    return paging.page(service.get_version_history(memory_id, grant=grant))


@router.get("/memories/search")
def search(
    service: Service, grant: RecordGrant, paging: Paging, q: Annotated[str, Query(min_length=1, max_length=_MAX_QUERY)]
) -> Page[MemoryItem]:
    """Active memories that match, best first: at most 200."""
    return paging.page(service.search_memories(q, grant=grant, limit=MAX_PAGE))


@router.get("/memories/audit")
def audit(
    service: Service,
    grant: RecordGrant,
    paging: Paging,
    agent_id: str | None = None,
    operation: str | None = None,
    since: AwareDatetime | None = None,
    until: Annotated[AwareDatetime | None, Query(description="Set it to keep pages still as the log grows.")] = None,
) -> Page[AuditEntry]:
    """Who read or changed what, newest first. A teacher sees only what was done under their own grant."""
    entries = service.audit_log.query(agent_id=agent_id, operation=operation, since=since, until=until, grant=grant)
    return paging.page(entries[::-1])


@router.get("/memories/disputes")
def disputes(service: Service, grant: RecordGrant, paging: Paging) -> Page[Dispute]:
    """Pairs of memories that disagree. Confirming either one settles it."""
    return paging.page(service.get_disputes(grant=grant))


@router.get("/memories/{memory_id}")
def get_memory(memory_id: str, service: Service, grant: RecordGrant) -> MemoryItem:
    return service.get_memory(memory_id, grant=grant)


@router.get("/memories/{memory_id}/explain")
def explain(memory_id: str, service: Service, grant: RecordGrant) -> Explanation:
    """Where a memory came from and what has happened to it, in plain words."""
    return Explanation(memory_id=memory_id, explanation=service.explain(memory_id, grant=grant))


@router.get("/graph/snapshot")
def graph_snapshot(service: Service, grant: RecordGrant) -> EntityGraph:
    """The people, pets, places and organisations in the record, and how they relate."""
    return service.get_entity_graph(grant=grant)
