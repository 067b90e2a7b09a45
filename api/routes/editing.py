"""Changing a record."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.http.callers import OwnerGrant, OwnVoice
from api.http.dependencies import Service
from api.services.authorship import Content, NewMemory, Why
from learner_memory._base.validation import Value
from learner_memory.schema import Decision, MemoryItem

router = APIRouter(tags=["memories"])


class Reasoned(Value):
    reason: Why | None = None


class Edit(Reasoned):
    expected_version: int | None = Field(None, ge=1, description="Answers 409 if the memory has changed since.")


class Correction(Edit):
    content: Content


class Restoration(Edit):
    version: int = Field(ge=1)


class Restriction(Value):
    restricted: bool = True


class Reflection(BaseModel):
    decisions: list[Decision]


@router.post("/memories", status_code=201)
def add_memory(new: NewMemory, voice: OwnVoice) -> MemoryItem:
    """Reconciles a statement with the record, and returns its memory, new or not. Look at its status.

    The source is `user_declared` for the learner, `assessed` for a teacher, and `model_inferred` for a guardian.
    """
    return voice.add(new)


@router.post("/memories/{memory_id}/correct")
def correct(memory_id: str, correction: Correction, voice: OwnVoice) -> MemoryItem:
    """Adds a version in the caller's own name."""
    return voice.correct(memory_id, **dict(correction))


@router.post("/memories/{memory_id}/restore")
def restore(memory_id: str, restoration: Restoration, voice: OwnVoice) -> MemoryItem:
    """Adds a version that says what an earlier one said."""
    return voice.restore(memory_id, **dict(restoration))


@router.post("/memories/{memory_id}/confirm")
def confirm(memory_id: str, voice: OwnVoice, given: Reasoned | None = None) -> MemoryItem:
    """Accepts a memory that is pending, disputed or a guess. Only the learner can confirm a guess."""
    return voice.confirm(memory_id, given.reason if given else None)


@router.post("/memories/{memory_id}/reject")
def reject(memory_id: str, voice: OwnVoice, given: Reasoned | None = None) -> MemoryItem:
    """Says "that's not me". No tutor sees it, and it does not come back by itself."""
    return voice.reject(memory_id, given.reason if given else None)


@router.post("/memories/{memory_id}/restrict")
def restrict(memory_id: str, service: Service, owner: OwnerGrant, given: Restriction | None = None) -> MemoryItem:
    """Keeps a memory but stops its use. `{"restricted": false}` undoes that."""
    return service.restrict_memory(memory_id, grant=owner, restricted=given.restricted if given else True)


@router.post("/reflection/trigger")
def trigger_reflection(service: Service, owner: OwnerGrant) -> Reflection:
    """Does the background work on this record now: reads waiting messages, merges repeats and fades old guesses."""
    return Reflection(decisions=service.reflect(owner.learner_id))
