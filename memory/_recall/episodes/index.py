"""A learner's episodes in the process, and the part of them that a view may see."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..._base.words import terms
from ..._gate.row_layout import parse_row
from ..._gate.view import View
from ...errors import NotFound
from .outline import outline
from .schema import Canvas, Episode, Feedback, Header, Turn

EPISODES, TURNS, CANVASES, FEEDBACK = SECTIONS = ("episodes", "turns", "canvases", "feedback")
_PARTS: dict[str, type[Turn | Canvas | Feedback]] = {TURNS: Turn, CANVASES: Canvas, FEEDBACK: Feedback}


def episode_of(key: str) -> str:
    """A part's key is its episode's id, a colon, and what tells it from the episode's other parts."""
    return key.partition(":")[0]


@dataclass
class Stored:
    header: Header | None = None
    parts: dict[str, dict[str, Any]] = field(default_factory=lambda: {section: {} for section in _PARTS})
    title_terms: frozenset[str] = frozenset()
    latest: datetime | None = None
    guarded: set[str] = field(default_factory=set)
    """The keys of the turns that some grants cannot see."""
    outlined: tuple[frozenset[str], Episode] | None = None


class EpisodeIndex:
    sections = SECTIONS

    def __init__(self) -> None:
        self.episodes: dict[str, Stored] = {}

    def update(self, section: str, key: str, row: dict[str, Any] | None) -> None:
        stored = self.episodes.setdefault(episode_of(key), Stored())
        stored.outlined = None
        if section == EPISODES:
            stored.header = parse_row(Header, row) if row else None
            stored.title_terms = frozenset(terms(row.get("title", "") if row else ""))
        elif row is None:
            stored.parts[section].pop(key, None)
            stored.guarded.discard(key)
        else:
            part = stored.parts[section][key] = parse_row(_PARTS[section], row)
            if isinstance(part, Turn):
                stored.latest = max(part.at, stored.latest or part.at)
                if part.private or part.memory_ids:
                    stored.guarded.add(key)


def sees_turn(view: View, private: bool, memory_ids: Iterable[str]) -> bool:
    """A turn would give away the memories that it stated or quoted."""
    return view.is_owner or (not private and all(map(view.entry, memory_ids)))


def is_visible(view: View, stored: Stored) -> bool:
    return stored.header is not None and view.sees_episodes_of(stored.header.agent_id)


def visible(view: View) -> Iterator[Stored]:
    return (stored for stored in view.mirror(EpisodeIndex).episodes.values() if is_visible(view, stored))


def find(view: View, episode_id: object) -> Stored:
    stored = view.mirror(EpisodeIndex).episodes.get(episode_id) if isinstance(episode_id, str) else None
    if stored and is_visible(view, stored) and ended_at(view, stored):
        return stored
    raise NotFound("There is no episode with that id under this grant. Another agent's episodes need episodes_of.")


def hidden_turns(view: View, stored: Stored) -> frozenset[str]:
    turns = stored.parts[TURNS]
    if view.is_owner or not stored.guarded:
        return frozenset()
    return frozenset(key for key in stored.guarded if not sees_turn(view, turns[key].private, turns[key].memory_ids))


def turns_of(view: View, stored: Stored) -> list[Turn]:
    hidden = hidden_turns(view, stored)
    return [turn for key, turn in sorted(stored.parts[TURNS].items()) if key not in hidden]


def canvases_of(view: View, stored: Stored) -> list[Canvas]:
    return _beside_visible_turns(view, stored, CANVASES)


def feedback_of(view: View, stored: Stored) -> list[Feedback]:
    return sorted(_beside_visible_turns(view, stored, FEEDBACK), key=lambda given: given.at)


def _beside_visible_turns(view: View, stored: Stored, section: str) -> list[Any]:
    if not stored.parts[section]:
        return []
    unseen = {stored.parts[TURNS][key].id for key in hidden_turns(view, stored)}
    return [part for _, part in sorted(stored.parts[section].items()) if part.turn_id not in unseen]


def ended_at(view: View, stored: Stored) -> datetime | None:
    """Cheaper than `read`, for sorting many."""
    return max((t.at for t in turns_of(view, stored)), default=None) if hidden_turns(view, stored) else stored.latest


def newest_first(view: View) -> list[tuple[datetime, Stored]]:
    dated = [(ended, stored) for stored in visible(view) if (ended := ended_at(view, stored))]
    return sorted(dated, key=lambda pair: (pair[0], pair[1].header and pair[1].header.session_id), reverse=True)


def read(view: View, stored: Stored) -> Episode | None:
    """The episode as this view sees it, without its turns. None when it sees none of them."""
    hidden = hidden_turns(view, stored)
    if stored.outlined is None or stored.outlined[0] != hidden:
        turns = turns_of(view, stored)
        if not turns or stored.header is None:
            return None
        stored.outlined = hidden, outline(stored.header, turns, canvases_of(view, stored), feedback_of(view, stored))
    return stored.outlined[1]


def release(view: View, episodes: Iterable[Episode | None]) -> list[Episode]:
    released = [episode for episode in episodes if episode]
    view.note_episodes(episode.episode_id for episode in released)
    return released
