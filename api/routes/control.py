"""The learner's switches, and erasure."""

from typing import Self

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from pydantic.alias_generators import to_camel

from api.http.callers import OwnerGrant
from api.http.dependencies import Service
from learner_memory._base.validation import Value
from learner_memory._control.erasure.job import Receipt
from learner_memory._gate.policy import Settings

router = APIRouter(tags=["control"])


class MemorySettings(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    memory_enabled: bool
    preferences_enabled: bool
    facts_enabled: bool = Field(description="Covers facts, goals, constraints and relationships.")
    retention_days: int | None = Field(description="What has not changed for this long is purged.")
    on_hold: bool = Field(description="An admin has paused those purges.")

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls.model_validate(dict(settings))


class SettingsChange(Value):
    """What is left out stays as it is."""

    model_config = ConfigDict(alias_generator=to_camel, json_schema_extra={"examples": [{"factsEnabled": False}]})

    memory_enabled: StrictBool | None = None
    preferences_enabled: StrictBool | None = None
    facts_enabled: StrictBool | None = None
    retention_days: int | None = Field(None, ge=0, le=36_500, strict=True, description="0 or null removes the limit.")


@router.get("/users/me/memory-settings")
def get_memory_settings(service: Service, owner: OwnerGrant) -> MemorySettings:
    return MemorySettings.of(service.settings.get(owner.learner_id, grant=owner))


@router.patch("/users/me/memory-settings")
def change_memory_settings(change: SettingsChange, service: Service, owner: OwnerGrant) -> MemorySettings:
    """Off stops agents from reading and writing, from their next operation on. It deletes nothing."""
    fields = dict(change)
    if "retention_days" in change.model_fields_set:
        fields["retention_days"] = change.retention_days or 0
    return MemorySettings.of(service.settings.update(owner.learner_id, grant=owner, **fields))


@router.delete("/memories/{memory_id}")
def erase_memory(memory_id: str, service: Service, owner: OwnerGrant) -> Receipt:
    """Erases a memory, its versions and its mentions. This cannot be undone."""
    return service.erase_memory(memory_id, grant=owner)


@router.post("/memories/clear")
def clear_memories(service: Service, owner: OwnerGrant) -> Receipt:
    """Erases every memory, lesson and thread. The account, its settings and its grants stay."""
    return service.clear_memories(grant=owner)
