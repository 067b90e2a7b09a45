"""What a rule finds in a clause, and how a rule is declared."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from ..candidate import Candidate
from .phrases import Phrase

Match = re.Match[str]


class Claim(NamedTuple):
    note: Candidate
    end: int
    """Where the words that support it end in the clause."""
    start: int = 0
    item: tuple[int, int] | None = None
    """Its own words, when it shares the clause with other claims."""


Reader = Callable[[Match, datetime], Iterable[Claim]]


class Rules:
    """Patterns tried in order at the start of a clause. The first whose reader finds a claim wins."""

    def __init__(self) -> None:
        self._rules: list[tuple[re.Pattern[str], Reader]] = []

    def on(self, *patterns: str) -> Callable[[Reader], Reader]:
        def register(reader: Reader) -> Reader:
            self._rules += [(re.compile(pattern, re.IGNORECASE), reader) for pattern in patterns]
            return reader

        return register

    def read(self, text: str, at: datetime) -> list[Claim]:
        for pattern, reader in self._rules:
            if (found := pattern.match(text)) and (claims := list(reader(found, at))):
                return claims
        return []


def group(found: Match, name: str) -> str:
    """The text of a group that only some of a reader's patterns have."""
    return found.groupdict().get(name) or ""


def denied(found: Match) -> bool:
    return bool(group(found, "no"))


def each(found: Match, items: list[Phrase], note: Callable[[str], Candidate]) -> Iterator[Claim]:
    """A claim for each item of a list, which may open the clause ("X and Y are hard") or close it."""
    for item in items:
        end = found.end() if found.end("x") < found.end() else item.end
        yield Claim(note(item.uncapitalised), end, item=(item.start, item.end) if len(items) > 1 else None)
