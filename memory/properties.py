"""The properties that a memory can be about, and how a new value meets an old one: `service.properties`."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Self

from pydantic import model_validator

from ._base.validation import Code, Value
from .errors import InvalidInput
from .schema import Category

__all__ = ["Property", "PropertyKind", "PropertyRegistry"]


class PropertyKind(StrEnum):
    """How a new value meets an old one."""

    STABLE = "stable"
    """A new value is disputed, and the old one stays."""
    TIME_VARYING = "time_varying"
    """A new value supersedes the old one."""
    MULTI_VALUED = "multi_valued"
    """Values coexist. Saying the opposite about one of them supersedes that one."""


class Property(Value):
    """Something that a memory can be about, such as the learner's grade."""

    name: Code
    kind: PropertyKind
    category: Category = Category.FACT
    family: Code | None = None
    """Properties of one family are compared with each other, as a like is with a hobby."""
    wording: str | None = None
    """How a memory of it reads, such as "Plays the {value}"."""
    patterns: tuple[str, ...] = ()
    """Regular expressions with a group `value`, tried on each clause that the learner says about themself."""

    @model_validator(mode="after")
    def _patterns_are_usable(self) -> Self:
        if (self.patterns or self.wording) and (self.wording or "").count("{value}") != 1:
            raise InvalidInput('Give a wording that holds {value} once, such as "Plays the {value}".')
        for pattern in self.patterns:
            try:
                groups = re.compile(pattern).groupindex
            except re.error as error:
                raise InvalidInput(f"The pattern {pattern!r} is not a regular expression: {error}.") from None
            if "value" not in groups:
                raise InvalidInput(f"The pattern {pattern!r} needs a group (?P<value>...).")
        return self


def _group(kind: PropertyKind, category: Category, names: str, family: str | None = None) -> list[Property]:
    return [Property(name=name, kind=kind, category=category, family=family) for name in names.split()]


_BUILT_IN = (
    *_group(PropertyKind.STABLE, Category.FACT, "name birthday hometown breed"),
    *_group(PropertyKind.TIME_VARYING, Category.FACT, "nickname age grade school city country employer job"),
    *_group(PropertyKind.MULTI_VALUED, Category.FACT, "language studies possession trait"),
    *_group(PropertyKind.MULTI_VALUED, Category.RELATIONSHIP, "pet relative friend study_partner teacher"),
    *_group(PropertyKind.MULTI_VALUED, Category.PREFERENCE, "likes hobby learning_style", family="likes"),
    *_group(PropertyKind.TIME_VARYING, Category.PREFERENCE, "favorite"),
    *_group(PropertyKind.MULTI_VALUED, Category.GOAL, "goal deadline"),
    *_group(PropertyKind.MULTI_VALUED, Category.MASTERY, "skill"),
    *_group(PropertyKind.TIME_VARYING, Category.CONSTRAINT, "time_available study_time"),
    *_group(PropertyKind.MULTI_VALUED, Category.CONSTRAINT, "access busy condition"),
)


class PropertyRegistry:
    """The built-in properties and your own. Register yours at start-up, in every process."""

    def __init__(self) -> None:
        self._properties = {known.name: known for known in _BUILT_IN}

    def register(self, new: Property) -> None:
        """Adds a property, or replaces the one with its name."""
        if not isinstance(new, Property):
            raise InvalidInput("Pass a learner_memory.Property.")
        self._properties = {**self._properties, new.name: new}

    def get(self, name: str | None) -> Property | None:
        """The property called `name`, if there is one."""
        return self._properties.get(name or "")

    def __iter__(self) -> Iterator[Property]:
        return iter(self._properties.values())
