"""Pure: an episode's segments, title and summary. They are derived on reading, so they hold only what is visible."""

import re
from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean

from ..._base.subjects import lineage
from ..._base.validation import counted, shorten
from ..._base.words import terms
from ..._extraction.topics import subject_named_in
from .schema import Canvas, Episode, Feedback, Header, Segment, Turn

GAP = timedelta(minutes=30)
_WINDOW = 4
_ENOUGH_WORDS = 6
_MOVING_ON = re.compile(
    r"\b(?:let['’]?s|can we|could we) (?:now )?(?:switch|move on|change|do something else|talk about)\b"
    r"|\b(?:different|new|another) (?:topic|subject)\b",
    re.IGNORECASE,
)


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
