"""A school's log of answers, from CSV."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .._base.validation import as_utc
from ..errors import InvalidInput
from ._attempts import Attempt
from ._csv_tables import Row, fault, read_rows, read_text, tidy

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? (?:at )?|t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_IN_WORDS = (
    re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ](?P<month>[a-z]{3})[a-z]*\.?,?[-/ ](?P<year>\d{4}|\d\d)"),
    re.compile(r"(?P<month>[a-z]{3})[a-z]*\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4}|\d\d)"),
)
_SERIAL = re.compile(r"[2-6]\d{4}([.,]\d+)?")
_EPOCH = re.compile(r"(\d{10})(\d{3})?([.,]\d+)?")


def read_times(cells: Sequence[tuple[int, str]], day_first: bool | None) -> list[datetime]:
    """Each (line, text) in UTC. A time with no zone is local time."""
    texts = [_WEEKDAY.sub("", " ".join(text.casefold().split())) for _, text in cells]
    if day_first is None:
        day_first = _day_comes_first(cells, texts)
    times = []
    for (line, value), text in zip(cells, texts, strict=True):
        if not text:
            raise InvalidInput(f"Line {line} has no time, and other lines do. Fill it in, or remove the column.")
        try:
            times.append(as_utc(_parse(text, day_first)))
        except (ValueError, OverflowError):
            order = f" with the {'day' if day_first else 'month'} first" if _YEAR_LAST.match(text) else ""
            fix = "Write it as 2025-03-14 09:30, or rename the column if it does not say when the answer was given."
            raise fault(line, "time", value, f"is not a date{order}. {fix}") from None
    return times


def _day_comes_first(cells: Sequence[tuple[int, str]], texts: Sequence[str]) -> bool:
    """One date such as 25/03/2025 settles the whole column."""
    dates = [(n, int(found[1]), int(found[2])) for n, text in enumerate(texts) if (found := _YEAR_LAST.match(text))]
    for _, first, second in dates:
        if min(first, second) <= 12 < max(first, second):
            return first > 12
    for n, first, second in dates:
        if first != second and max(first, second) <= 12:
            line, value = cells[n]
            fix = "Say which with --day-first or --no-day-first (day_first in Python), or write dates as 2025-03-14."
            raise fault(line, "date", value, f"could have the day or the month first. {fix}")
    return True


def _parse(text: str, day_first: bool) -> datetime:
    if _SERIAL.fullmatch(text):  # a spreadsheet's date in a cell formatted as a number
        start = datetime.fromisoformat("1899-12-30")
        return start + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text.replace(",", ".")) / (1000 if epoch[2] else 1), UTC)
    clock = _CLOCK.search(text)
    year, month, day = _date(text[: clock.start()] if clock else text, day_first)
    if year < 100:
        year += 2000 if year < 70 else 1900
    return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}" + (_iso_clock(clock) if clock else ""))


def _date(text: str, day_first: bool) -> tuple[int, int, int]:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in found.groups() if part)
        return year, month, day
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, found.groups())
        return (year, second, first) if day_first else (year, first, second)
    for pattern in _IN_WORDS:
        if found := pattern.fullmatch(text):
            return int(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])
    raise ValueError(text)


def _iso_clock(clock: re.Match[str]) -> str:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    zone = clock["offset"] or ("Z" if clock["utc"] else "")
    return f"T{hour:02}:{clock['minute']}:{clock['second'] or '00'}.{clock['part'] or '0'}{zone}"


def _named(*things: str) -> list[str]:
    """Ids come before names, which two people can share."""
    return [thing + suffix for suffix in ("id", "number", "no", "code", "", "name") for thing in things]


_HEADINGS = {
    "learner": [*_named("learner", "student", "pupil", "user", "anonstudent"), "name"],
    "skill": _named("skill", "kc", "knowledgecomponent", "concept", "topic", "standard", "objective"),
    "correct": ["correct", "iscorrect", "wascorrect", "answeredcorrectly", "right", "outcome", "result", "score"],
    "item": _named("item", "problem", "question", "exercise", "task"),
    "hint": ["hinted", "hintused", "usedhint", "hintsused", "hintcount", "hints", "hint"],
    "timestamp": ["timestamp", "datetime", "answeredat", "submittedat", "attemptedat", "createdat", "at", "when"],
    "date": ["date", "dateanswered", "attemptdate"],
    "time": ["time", "starttime"],
}
_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui", "sí", "✓", "✔"), True),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non", "✗", "✘"), False),
}
_MARKS = _WORDS | {"correct": True, "right": True, "pass": True, "100%": True}
_MARKS |= {"incorrect": False, "wrong": False, "fail": False, "0%": False}
_NOTHING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))
_WHOLE = re.compile(r"(\d{1,18})(?:[.,]0+)?(?:[eE]\+0+)?")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


def read_log(path: str | Path, *, day_first: bool | None = None) -> list[Attempt]:
    """The attempts in time order, or in the file's order where times are absent or equal.

    Columns: learner, skill, correct; optionally item, hint and time. `day_first` says how to read 01/02/2025.
    """
    text = read_text(path)
    try:
        rows = list(read_rows(text, _HEADINGS, required=("learner", "skill", "correct")))
        if not rows:
            raise InvalidInput("There are no answers under the header. Add one row for each answer.")
        attempts = [_attempt(line, row, at) for (line, row), at in zip(rows, _times(rows, day_first), strict=True)]
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    return sorted(attempts, key=lambda attempt: attempt.at.timestamp() if attempt.at else 0)


def _times(rows: Sequence[Row], day_first: bool | None) -> Sequence[datetime | None]:
    cells = [(line, row.get("timestamp") or _date_and_time(row)) for line, row in rows]
    return read_times(cells, day_first) if any(text for _, text in cells) else [None] * len(rows)


def _date_and_time(row: dict[str, str]) -> str:
    date, time = row.get("date", ""), row.get("time", "")
    return date if ":" in date else f"{date} {time}".strip()


def _attempt(line: int, row: dict[str, str], at: datetime | None) -> Attempt:
    item = row.get("item", "")
    return Attempt(
        learner_id=_id(line, "learner", row["learner"]),
        skill=_id(line, "skill", row["skill"]),
        correct=_correct(line, row["correct"]),
        item_id=None if item.casefold() in _NOTHING else _id(line, "item", item),
        hinted=_hinted(line, row.get("hint", "")),
        at=at,
    )


def _id(line: int, what: str, text: str) -> str:
    if _ROUNDED.fullmatch(text):  # different ids would merge
        raise fault(line, what, text, "was rounded by a spreadsheet. Format the column as text and export it again.")
    # A data frame writes 41 as 41.0. Other decimals, such as the skills 1.1 and 1.10, stay as they are.
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else tidy(text)


def _correct(line: int, text: str) -> bool:
    if (whole := _WHOLE.fullmatch(text)) and int(whole[1]) <= 1:
        return int(whole[1]) == 1
    if (mark := _MARKS.get(text.casefold())) is None:
        raise fault(line, "result", text, "is neither right nor wrong. Write 1 or 0, yes or no, or TRUE or FALSE.")
    return mark


def _hinted(line: int, text: str) -> bool:
    if text.casefold() in _NOTHING:
        return False
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1]) > 0
    if (used := _WORDS.get(text.casefold())) is None:
        raise fault(line, "hint", text, "does not say whether one was used. Write yes, no or the number of hints.")
    return used
