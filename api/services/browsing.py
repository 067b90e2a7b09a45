"""Listing a record."""

from collections.abc import Collection
from datetime import date

from learner_memory import Category, Grant, MemoryItem, PortableMemoryService, SourceType, Status
from learner_memory._base.subjects import lineage, normalize_subject

CURRENT = (Status.ACTIVE, Status.PENDING, Status.DISPUTED, Status.RESTRICTED)


def browse(
    service: PortableMemoryService,
    grant: Grant,
    *,
    statuses: Collection[Status] = tuple(Status),
    category: Category | None = None,
    subject: str | None = None,
    source_type: SourceType | None = None,
    as_of: date | None = None,
) -> list[MemoryItem]:
    """The latest change first. A subject includes those under it."""
    wanted = normalize_subject(subject) if subject else None
    found = (
        item
        for item in reversed(service.get_profile(grant=grant, as_of=as_of).memories)
        if item.status in statuses
        and category in (None, item.category)
        and source_type in (None, item.source_type)
        and (wanted is None or wanted in lineage(item.subject))
    )
    return sorted(found, key=lambda item: item.updated_at, reverse=True)
