"""Writes a snapshot as a Caliper 1.2 envelope."""

from datetime import datetime
from typing import Any

from ..._base.validation import as_utc
from ..._source_wording import ASSESSED, source_of
from ...grants import LEARNER
from ...schema import Category, Change, MemoryItem
from ..contents import Snapshot, derived_urn
from ..vocabulary import NAMESPACE, encode_version, title

CALIPER_CONTEXT = "http://purl.imsglobal.org/ctx/caliper/v1p2"

_ACTIONS = {Change.CREATED: "Created", Change.RESTORED: "Restored", Change.REJECTED: "Deleted"}


def to_caliper(snapshot: Snapshot) -> dict[str, Any]:
    """One event for each version. An event keeps its id across exports, so a receiver can drop repeats."""
    return {
        "sensor": snapshot.issuer_id,
        "sendTime": _timestamp(snapshot.created_at),
        "dataVersion": CALIPER_CONTEXT,
        "data": [_event(snapshot, item) for history in snapshot.histories for item in history],
    }


def _event(snapshot: Snapshot, item: MemoryItem) -> dict[str, Any]:
    event_id = derived_urn("event", snapshot.memory_urn(item), item.version)
    return {
        "@context": CALIPER_CONTEXT,
        "id": event_id,
        **(_grading(snapshot, item, event_id) if _is_grading(item) else _editing(snapshot, item)),
        "actor": _actor(snapshot, item),
        "eventTime": _timestamp(item.updated_at),
        "edApp": snapshot.issuer_id,
        # An agent's event has no standard place for whom it is about.
        "extensions": {f"{NAMESPACE}learner": snapshot.learner_urn, **encode_version(item, prefix=NAMESPACE)},
    }


def _is_grading(item: MemoryItem) -> bool:
    """Rejecting, restoring or rewording one's own result is an edit; as a grade it would be counted twice."""
    reassessed = item.change in (Change.CORRECTED, Change.MERGED) and item.changed_by != LEARNER
    assessed_mastery = item.category is Category.MASTERY and source_of(item) is ASSESSED
    return assessed_mastery and (item.change is Change.CREATED or reassessed)


def _grading(snapshot: Snapshot, item: MemoryItem, event_id: str) -> dict[str, Any]:
    attempt_id = derived_urn("attempt", event_id)
    return {
        "type": "GradeEvent",
        "profile": "GradingProfile",
        "action": "Graded",
        "object": {
            "id": attempt_id,
            "type": "Attempt",
            "assignee": _learner(snapshot),
            "assignable": _resource(snapshot, item),
        },
        "generated": {"id": derived_urn("score", event_id), "type": "Score", "attempt": attempt_id, **_marks(item)},
    }


def _marks(item: MemoryItem) -> dict[str, float]:
    """Confidence is not a score, so there are marks only where the assessor gave some."""
    score = item.metadata.get("score")
    if isinstance(score, int | float) and not isinstance(score, bool) and 0 <= score <= 1:
        return {"maxScore": 1.0, "scoreGiven": float(score)}
    return {}


def _editing(snapshot: Snapshot, item: MemoryItem) -> dict[str, Any]:
    by_person = item.changed_by == LEARNER  # a ResourceManagementEvent allows no other actor
    return {
        "type": "ResourceManagementEvent" if by_person else "Event",
        "profile": "ResourceManagementProfile" if by_person else "GeneralProfile",
        "action": _ACTIONS.get(item.change, "Modified"),
        "object": _resource(snapshot, item),
    }


def _resource(snapshot: Snapshot, item: MemoryItem) -> dict[str, Any]:
    return {
        "id": snapshot.memory_urn(item),
        "type": "DigitalResource",
        "name": title(item),
        "description": item.content,
        "version": str(item.version),
    }


def _actor(snapshot: Snapshot, item: MemoryItem) -> dict[str, str]:
    if item.changed_by == LEARNER:
        return _learner(snapshot)
    agent_urn = derived_urn("agent", snapshot.issuer_id, item.changed_by)
    return {"id": agent_urn, "type": "SoftwareApplication", "name": item.changed_by}


def _learner(snapshot: Snapshot) -> dict[str, str]:
    return {"id": snapshot.learner_urn, "type": "Person"}


def _timestamp(moment: datetime) -> str:
    """Caliper demands milliseconds; the exact time is in the extensions."""
    return as_utc(moment).isoformat(timespec="milliseconds").replace("+00:00", "Z")
