"""What an agent may see and do."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ._base.subjects import EVERY_SUBJECT, GENERAL, lineage, normalize_subject
from ._base.validation import Code, Id, Value
from .schema import Category

__all__ = ["Scope"]

MODEST = (Category.GOAL, Category.PREFERENCE, Category.MASTERY)
"""The categories that an outside app gets unless it asks for others."""
_SubjectOrAll = Annotated[str, AfterValidator(lambda name: name if name == EVERY_SUBJECT else normalize_subject(name))]


class Scope(Value):
    """The part of a record that one agent may use. `"*"` among the subjects means all of them."""

    agent_id: Id
    allowed_subjects: Annotated[tuple[_SubjectOrAll, ...], Field(max_length=100)] = ()
    allowed_categories: tuple[Category, ...] = tuple(Category)
    allowed_purposes: Annotated[tuple[Code, ...], Field(min_length=1, max_length=20)] = ("tutoring",)
    include_inferred: bool = True
    include_general: bool = True
    can_write: bool = False
    episodes_of: Annotated[tuple[Id, ...], Field(max_length=100)] = ()
    """Other agents whose episodes it may read. It always sees its own."""

    def covers_subject(self, subject: str) -> bool:
        """Whether it allows `subject`, by that name or by one above it."""
        if subject == GENERAL:
            return self.include_general
        return any(name in self.allowed_subjects for name in (EVERY_SUBJECT, *lineage(subject)))

    def covers(self, other: "Scope") -> bool:
        """Whether `other` allows nothing that this scope does not."""
        return (
            self.agent_id == other.agent_id
            and all(self.covers_subject(name) for name in other.allowed_subjects if name != GENERAL)
            and set(other.allowed_categories) <= set(self.allowed_categories)
            and set(other.allowed_purposes) <= set(self.allowed_purposes)
            and set(other.episodes_of) <= set(self.episodes_of)
            and other.include_inferred <= self.include_inferred
            and other.include_general <= self.include_general
            and other.can_write <= self.can_write
        )
