"""Keeps a thread's prompt bounded by folding its oldest messages into a running summary."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage

from .._base.sensitive_text import redact
from .._base.validation import shorten
from .._base.words import terms
from .._recall.prompt_block import sanitize_context
from .threads import text_of

MAX_MESSAGES = 40
MAX_CHARACTERS = 30_000
MAX_SUMMARY_CHARACTERS = 2_400
_LEARNER, _TUTOR = "Learner: ", "Tutor: "


def compact(earlier: Sequence[AnyMessage], summary: str) -> dict[str, Any]:
    """A state update for the messages before the current turn; empty while they are few. No model is called."""
    if len(earlier) <= MAX_MESSAGES and sum(len(message.text) for message in earlier) <= MAX_CHARACTERS:
        return {}
    cut, room = len(earlier), MAX_CHARACTERS // 2
    for n in reversed(range(max(0, len(earlier) - MAX_MESSAGES // 2), len(earlier))):
        room -= len(earlier[n].text)
        if room >= 0 and isinstance(earlier[n], HumanMessage):  # providers want a thread to begin with the learner
            cut = n
    dropped = [message for message in earlier[:cut] if message.type != "system"]
    lines = [*summary.splitlines(), *filter(None, map(_line, dropped))]
    return {"summary": "\n".join(_most_telling(lines)), "messages": [RemoveMessage(id=m.id) for m in dropped if m.id]}


def _line(message: AnyMessage) -> str | None:
    if not isinstance(message, HumanMessage | AIMessage) or not terms(message.text):
        return None
    speaker = _LEARNER if isinstance(message, HumanMessage) else _TUTOR
    return speaker + shorten(sanitize_context(redact(text_of(message))), 160 if speaker == _LEARNER else 100)


def _most_telling(lines: list[str]) -> list[str]:
    """Keeps the lines that add the most new words, the learner's above the tutor's, in their order."""
    lines = lines[:50] + lines[50:][-400:]
    words = [set(terms(line.partition(": ")[2])) for line in lines]
    kept: set[int] = set()
    covered: set[str] = set()
    room = MAX_SUMMARY_CHARACTERS

    def worth(n: int) -> float:
        new_words = sum(word.isalpha() or 0.3 for word in words[n] - covered)
        return new_words * (3 if lines[n].startswith(_LEARNER) else 1) * (1 + n / len(lines))

    while fitting := [n for n in range(len(lines)) if n not in kept and len(lines[n]) < room and worth(n)]:
        best = max(fitting, key=worth)
        kept.add(best)
        covered |= words[best]
        room -= len(lines[best]) + 1
    return [lines[n] for n in sorted(kept)]
