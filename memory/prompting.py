"""Puts memories and past lessons together into one prompt block."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from memory.access.view import View
from memory.episodes import briefing
from memory.recall.block import Noted, fill_block
from memory.recall.engine import RecallEngine
from memory.recall.search import STANDING_NEEDS, for_prompt
from memory.recall.standing import standing_needs


class Wanted(NamedTuple):
    """What the thread's tools have asked for, by id."""

    memory_ids: Sequence[str] = ()
    history_ids: Sequence[str] = ()
    lessons: Sequence[str] = ()
    session_id: str | None = None
    question: str | None = None
    """For an agent whose reply we cannot add to, so that it must ask by itself."""


class Briefing(NamedTuple):
    block: str
    memory_ids: list[str]
    notes: list[Noted]


def brief(view: View, engine: RecallEngine, message: str, wanted: Wanted) -> Briefing:
    """In order of need, because the token budget cuts from the end."""
    histories = for_prompt(view, engine, message, wanted.memory_ids, wanted.history_ids)
    standing = {entry.item.memory_id for entry in islice(standing_needs(view), STANDING_NEEDS)}
    first = {*standing, *wanted.memory_ids, *wanted.history_ids}
    notes: list[Noted] = [
        *sorted((h for h in histories if h[-1].memory_id in first), key=lambda h: h[-1].memory_id not in standing),
        *briefing.asked_for(view, wanted.lessons),
        *(history for history in histories if history[-1].memory_id not in first),
        *briefing.standing(view, wanted.session_id),
    ]
    block, shown = fill_block(notes, engine.settings.token_budget, wanted.question)
    return Briefing(block, [history[-1].memory_id for history in histories], shown)
