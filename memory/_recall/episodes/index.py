"""A learner's episodes in the process, and the part of them that a view may see.

Segments, titles and summaries are derived on reading, so they hold only what is visible.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any

from ..._base.subjects import lineage
from ..._base.validation import counted, shorten
from ..._base.words import terms
from ..._extraction.topics import subject_named_in
from ..._gate.row_layout import parse_row
from ..._gate.view import View
from ...errors import NotFound
from .schema import Canvas, Episode, Feedback, Header, Segment, Turn

EPISODES, TURNS, CANVASES, FEEDBACK = SECTIONS = ("episodes", "turns", "canvases", "feedback")
_PARTS: dict[str, type[Turn | Canvas | Feedback]] = {TURNS: Turn, CANVASES: Canvas, FEEDBACK: Feedback}
GAP = timedelta(minutes=30)
_WINDOW = 4
_ENOUGH_WORDS = 6
_MOVING_ON = re.compile(
    r"\b(?:let['’]?s|can we|could we) (?:now )?(?:switch|move on|change|do something else|talk about)\b"
    r"|\b(?:different|new|another) (?:topic|subject)\b",
    re.IGNORECASE,
)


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


def spoke_as_learner(turn: Turn, agent_id: str) -> bool:
    """A speaker is any label, so the learner is whoever is not the tutor."""
    tutors = (agent_id.lower(), "tutor", "assistant", "ai", "tool", "system")
    return turn.speaker.lower() not in tutors and bool(turn.text.strip())


def outline(header: Header, turns: Sequence[Turn], canvases: Sequence[Canvas], feedback: Sequence[Feedback]) -> Episode:
    """`turns` are in order, and not empty."""
    asked = [turn for turn in turns if spoke_as_learner(turn, header.agent_id)]
    segments = _segments(turns, {turn.id for turn in asked})
    topics = list(dict.fromkeys(segment.topic.replace("_", " ") for segment in segments if segment.topic))
    telling = [turn for turn in asked if len(terms(turn.text)) > 1] or asked or turns
    title = header.title or _listed(topics).capitalize() or _excerpt(telling[0])
    about = f" ({_listed(topics)})" if header.title and topics else ""  # otherwise the title names them
    summary = [f'{counted(len(turns), "message")}{about}, beginning with "{_excerpt(telling[0])}".']
    if worked_on := list(dict.fromkeys(shorten(canvas.title, 40) for canvas in canvases if canvas.title)):
        summary.append(f"Worked on: {'; '.join(worked_on[-3:]).rstrip('.')}.".replace("….", "…"))
    if len(telling) > 1:
        summary.append(f'It ended with "{_excerpt(telling[-1])}".')
    return Episode(
        **{**dict(header), "title": title},
        summary=" ".join(summary),
        started_at=min(turn.at for turn in turns),
        ended_at=max(turn.at for turn in turns),
        turn_count=len(turns),
        segments=segments,
        feedback_score=fmean(given.score() for given in feedback) if feedback else None,
        canvases=canvases,
        feedback=feedback,
    )


def _segments(turns: Sequence[Turn], by_the_learner: set[str]) -> list[Segment]:
    words = [set(terms(turn.text)) for turn in turns]
    starts, topics = [0], [_topic(turns[0])]
    for n in range(1, len(turns)):
        # A tutor's reply stays with its question, and may name any subject in passing.
        speaks = turns[n].id in by_the_learner
        topic = _topic(turns[n]) if speaks else turns[n].topic
        if topic and topics[-1]:
            moved_on = topic not in lineage(topics[-1]) and topics[-1] not in lineage(topic)
        else:
            moved_on = bool(_MOVING_ON.search(turns[n].text)) or _shares_nothing(
                words[starts[-1] : n], words[n : n + 2]
            )
        if turns[n].at - turns[n - 1].at >= GAP or (speaks and moved_on):
            starts.append(n)
            topics.append(topic)
        elif topic and (topics[-1] is None or topics[-1] in lineage(topic)):
            topics[-1] = topic
    parts = (turns[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return [
        Segment(topic=topic, turn_ids=[turn.id for turn in part], started_at=part[0].at, ended_at=part[-1].at)
        for topic, part in zip(topics, parts, strict=True)
    ]


def _shares_nothing(before: Sequence[set[str]], after: Sequence[set[str]]) -> bool:
    earlier, later = set().union(*before[-_WINDOW:]), set().union(*after)
    return len(before) > 1 and min(len(earlier), len(later)) >= _ENOUGH_WORDS and earlier.isdisjoint(later)


def _topic(turn: Turn) -> str | None:
    return turn.topic or subject_named_in(turn.text[:500])


def _excerpt(turn: Turn) -> str:
    return shorten(" ".join(turn.text.split()), 70)


def _listed(topics: Sequence[str]) -> str:
    shown = topics[:3]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
