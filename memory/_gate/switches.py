"""A learner's switches, and what they mean for a grant."""

from typing import Annotated

from pydantic import Field, StrictBool

from .._base.validation import Value
from ..errors import SwitchedOff
from ..grants import Grant, GrantKind
from ..schema import Category, Cause

MEMORY_OFF = "The learner has switched memory off, so nothing is stored. They can switch it on in their settings."
KIND_OFF = "The learner has switched this kind of memory off, so it is not stored."
RetentionDays = Annotated[int, Field(ge=1, le=36_500, strict=True)]


class Settings(Value):
    memory_enabled: StrictBool = True
    preferences_enabled: StrictBool = True
    facts_enabled: StrictBool = True
    """Covers facts, goals, constraints and relationships."""
    retention_days: RetentionDays | None = None
    """What has not changed for this long is purged."""
    on_hold: StrictBool = False
    """Pauses those purges. Only the host sets it."""

    def all_on(self) -> bool:
        return self.memory_enabled and self.preferences_enabled and self.facts_enabled

    def allows(self, category: Category) -> bool:
        switches = {Category.MASTERY: True, Category.PREFERENCE: self.preferences_enabled}
        return self.memory_enabled and switches.get(category, self.facts_enabled)

    def require_on(self, category: Category | None = None) -> None:
        if not self.memory_enabled:
            raise SwitchedOff(MEMORY_OFF)
        if category and not self.allows(category):
            raise SwitchedOff(KIND_OFF, code=Cause.SWITCHED_OFF)

    def narrow(self, grant: Grant) -> Grant:
        if self.all_on() or grant.kind is GrantKind.OWNER:
            return grant
        categories = tuple(filter(self.allows, grant.scope.allowed_categories))
        return grant.replace(scope=grant.scope.replace(allowed_categories=categories))
