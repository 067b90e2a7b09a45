"""What both tutors adapt to: the learner's interests, time, goals and deadlines."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from memory.errors import AccessDenied, PortableMemoryError
from memory.extraction.candidate import Candidate
from memory.nodes import MemoryLayer
from memory.recall.block import SHORT_ID
from memory.schema import MemoryItem, SourceType, Status
from memory.turn.threads import learner_messages
from memory.values import utc_now

log = logging.getLogger(__name__)

# An interest is shown in problems, so it comes from a list: "likes hints" or "likes Sam" is no theme for one.
_THEMES = (
    "football|soccer|basketball|baseball|netball|volleyball|cricket|rugby|hockey|tennis|swimming|running|cycling|"
    "skateboarding|gymnastics|karate|dance|dancing|ballet|music|guitar|piano|drums|violin|singing|art|drawing|painting|"
    "photography|cooking|baking|chess|Minecraft|Roblox|Fortnite|Pokemon|Pokémon|Lego|anime|manga|gaming|coding|"
    "robotics|astronomy|space|fishing|camping|drama|Star Wars|Harry Potter|Marvel|K-pop"
)
_PLURAL_THEMES = "video game|dinosaur|horse|dog|cat|animal|robot|comic|car|train|movie"
_INTEREST = re.compile(rf"\b(?:({_THEMES})|({_PLURAL_THEMES})s)\b", re.IGNORECASE)
_SPELLING = {theme.lower(): theme for theme in _THEMES.split("|")}
_MINUTES = re.compile(r"\b(\d{1,3}|five|ten|fifteen)[ -]?min(?:ute)?s?\b", re.IGNORECASE)
_NUMBER_WORDS = {"five": 5, "ten": 10, "fifteen": 15}
_HURRY = re.compile(r"\b(?:in a (?:hurry|rush)|(?:little|not much|n'?t have much|not have much) time)\b", re.IGNORECASE)
_ROUTINE = re.compile(r"\b(?:an?|per) (?:day|night|lesson|session|time)|\b(?:each|every|usually|always|daily)\b")
_ONE_SITTING = timedelta(hours=6)
_SHORT_MINUTES = 15
_SOON_DAYS = 2


class Known(NamedTuple):
    content: str
    category: str
    due: date | None = None
    source: str = SourceType.USER_DECLARED
    memory_id: str = ""
    """Empty for what was said in this turn, which is stored only after the reply."""
    at: datetime | None = None
    metadata: Mapping[str, Any] = MappingProxyType({})
    interest: str | None = None

    @property
    def short_id(self) -> str:
        return self.memory_id[:SHORT_ID]


@dataclass(frozen=True)
class Circumstances:
    known: list[Known]
    """Newest first."""
    said: str
    now: datetime
    """In the learner's time zone."""

    @classmethod
    def read(cls, layer: MemoryLayer, state: Mapping[str, Any]) -> Self:
        turn, now = layer._turn(state), utc_now().astimezone()
        known = [Known(new.content, new.category, new.due, interest=interest_in(new)) for new in turn.preview()]
        with lesson_goes_on():
            now, store = turn.now, turn.store
            known += (
                Known(
                    m.content, m.category, m.due, m.source_type, m.memory_id, m.updated_at, m.metadata, interest_in(m)
                )
                for m in reversed(store.service.get_profile(grant=store.grant).memories)
                if m.status is Status.ACTIVE
            )
        return cls(known, turn.text, now)

    def declared(self, *categories: str) -> list[Known]:
        return [k for k in self.known if k.category in categories and k.source == SourceType.USER_DECLARED]

    @property
    def assessed(self) -> list[Known]:
        """The newest assessment of each skill, whether it was made here or imported."""
        newest: dict[str, Known] = {}
        for known in self.known:
            if known.category == "mastery" and known.source == SourceType.ASSESSED:
                newest.setdefault(str(known.metadata.get("skill") or known.memory_id), known)
        return list(newest.values())

    @property
    def interests(self) -> list[str]:
        return list(
            dict.fromkeys(k.interest for k in self.known if k.interest and k.source == SourceType.USER_DECLARED)
        )

    @property
    def minutes(self) -> int | None:
        """How long they have, if that is short."""
        for known in self.declared("constraint"):
            if known.at and self.now - known.at > _ONE_SITTING and not _ROUTINE.search(known.content):
                continue  # "I only have ten minutes" was about that day
            if found := _MINUTES.search(known.content):
                minutes = _NUMBER_WORDS.get(found[1].lower()) or int(found[1])
                return minutes if minutes <= _SHORT_MINUTES else None
            if _HURRY.search(known.content):
                return _SHORT_MINUTES
        return _SHORT_MINUTES if _HURRY.search(self.said[:200]) else None

    @property
    def hurried_now(self) -> bool:
        """Whether this very message says that time is short."""
        return (
            type(self)([known for known in self.known if not known.memory_id], self.said, self.now).minutes is not None
        )

    @property
    def goals(self) -> list[Known]:
        """The nearest deadline first, then the newest. One whose day has passed steers nothing."""
        goals = [goal for goal in self.declared("goal") if not goal.due or goal.due >= self.now.date()]
        return sorted(goals, key=lambda goal: goal.due or date.max)

    @property
    def imminent(self) -> list[Known]:
        return [goal for goal in self.goals if goal.due and (goal.due - self.now.date()).days <= _SOON_DAYS]


def interest_in(known: Candidate | MemoryItem) -> str | None:
    """A way of learning counts too, for the sake of "examples about football"."""
    own = known.property == "favorite" or (known.property in ("likes", "hobby", "learning_style") and not known.entity)
    text = known.value or ""
    if known.property == "learning_style":
        text = text.partition(" about ")[2]
    found = _INTEREST.search(text) if own and not known.negated else None
    return (_SPELLING[found[1].lower()] if found[1] else found[2].lower()) if found else None


def learner_said(state: Mapping[str, Any]) -> str:
    return "\n".join(message.text for message in learner_messages(state["messages"]))


@contextmanager
def lesson_goes_on() -> Iterator[None]:
    """Memory never breaks a lesson. A refusal is the learner's choice; anything else is worth a warning."""
    try:
        yield
    except AccessDenied:
        pass
    except PortableMemoryError as error:
        log.warning("The lesson went on without memory. %s", error)
