"""The stretch of time that a question names, in local time. A name that could mean several means the latest."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from .._base.calendar_words import DAY_NAME, MONTH_NAME, ONE_TO_TWELVE, WEEKDAYS, month_number
from .._base.words import fold

Days = tuple[date, date]
"""The first day, and the day after the last."""

_DAY = timedelta(days=1)
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3} | ONE_TO_TWELVE

_MONTH = rf"(?P<month>{MONTH_NAME})\b\.?"
_WEEKDAY = rf"(?P<weekday>{DAY_NAME})(?:'s)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DATE = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = r"(?P<unit>day|weekend|week|month|year)"
_MONTH_CUE = r"(?P<cue>in|during|since|from|throughout|last|this|early|late|mid|(?:start|beginning|middle|end|week) of)"
_AFTER_A_VERB = re.compile(r" (?:be|have|not|i|we|you|he|she|it|they|seem|sound|help|need|take|work|look|on|to)\b")
_FUTURE_OR_HABIT = re.compile(r"\b(?:next|every|each|coming|until) $")
_SINCE = re.compile(r"\bsince (?:the )?$")
_DATE_CUE = re.compile(r"\b(?:on|since|from) (?:the )?$")
_TIME_TOLD = re.compile(
    rf"\b(?:{DAY_NAME}|today|yesterday|tonight|tomorrow|ago|last|next|recently|since"
    r"|weekend|(?:week|month|year)s?|(?:19|20)\d\d)\b"
)


class Period(NamedTuple):
    start: datetime
    end: datetime
    rest: str
    """The query without the words that name the period."""
    any_year: bool
    """A month or a date was named without its year."""


def named_period(query: str, now: datetime) -> tuple[datetime, datetime] | None:
    """The start, and the end, which is not part of it."""
    period = find_period(query, now)
    return (period.start, period.end) if period else None


def tells_a_time(text: str) -> bool:
    return bool(_TIME_TOLD.search(text.lower()))


def find_period(query: str, now: datetime) -> Period | None:
    text, today = " ".join(fold(query).split()), now.astimezone().date()
    if not _ANY_TIME_WORD.search(text):
        return None
    for pattern, read in _READERS:
        for found in pattern.finditer(text):
            before, fields = text[max(found.start() - 16, 0) : found.start()], found.groupdict()
            try:
                if _FUTURE_OR_HABIT.search(before) or not (days := read(found, today)):
                    continue
                open_ended = fields.get("cue") == "since" or bool(_SINCE.search(before))
                start, end = _midnight(days[0]), _midnight(max(days[1], today + _DAY) if open_ended else days[1])
            except (ValueError, OverflowError, OSError):  # 31 February, or 9999 years ago
                continue
            any_year = "month" in fields and not (fields.get("year") or open_ended)
            rest = f"{text[: found.start()]} {text[found.end() :]}"
            return Period(start, end, rest, any_year and fields.get("cue") not in ("this", "last"))
    return None


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def _month(found: re.Match[str]) -> int:
    return int(found["month"]) if found["month"].isdigit() else month_number(found["month"])


def _count(found: re.Match[str]) -> int:
    return _COUNTS.get(found["count"]) or int(found["count"])


def _span(unit: str, count: int) -> relativedelta:
    if unit in ("month", "year"):
        return relativedelta(months=count * (12 if unit == "year" else 1))
    return relativedelta(days=count * (1 if unit == "day" else 7))


def _whole(unit: str, day: date) -> Days:
    """The calendar unit that holds the day. A week starts on Monday."""
    monday = day - day.weekday() * _DAY
    if unit == "weekend":
        return monday + 5 * _DAY, monday + 7 * _DAY
    start = {"day": day, "week": monday, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[unit]
    return start, start + _span(unit, 1)


def _one_date(found: re.Match[str], today: date) -> Days | None:
    month, day = _month(found), int(found["day"])
    if found["year"]:
        return _whole("day", date(int(found["year"]), month, day))
    sure = found["ordinal"] or _DATE_CUE.search(found.string[max(found.start() - 16, 0) : found.start()])
    if found["month"] in ("may", "march") and not sure and found.string[found.end() :].strip("?!. "):
        return None  # "question 7 may be wrong"
    year = today.year - ((month, day) > (today.month, today.day))
    return _whole("day", date(year - year % 4 if (month, day) == (2, 29) else year, month, day))


def _month_of_year(found: re.Match[str], today: date) -> Days:
    return _whole("month", date(int(found["year"]), _month(found), 1))


def _latest_month(found: re.Match[str], today: date) -> Days | None:
    month, cue = _month(found), found["cue"]
    if found["month"] in ("may", "march") and cue in ("this", "last", "early", "late"):
        following = found.string[found.end() :]
        if _AFTER_A_VERB.match(following) or (cue == "this" and following.strip("?!. ")):
            return None  # "this may confuse me"
    a_year_back = cue != "this" and (month > today.month or (month == today.month and cue == "last"))
    return _whole("month", date(today.year - a_year_back, month, 1))


def _month_by_year(found: re.Match[str], today: date) -> Days:
    return _whole("month", date(today.year - (found["year"] == "last"), _month(found), 1))


def _weekday(found: re.Match[str], today: date) -> Days | None:
    weekday = WEEKDAYS.index(found["weekday"])
    if found["week"]:
        return _whole("day", today + (weekday - today.weekday() - 7 * (found["week"] == "last")) * _DAY)
    if found[0] == found.string and not found["cue"]:
        return None  # a search for the word
    back = (today.weekday() - weekday) % 7
    return _whole("day", today - (back or 7 * (found["cue"] == "last")) * _DAY)


def _ago(found: re.Match[str], today: date) -> Days:
    unit, count, slack = found["unit"], _count(found), found["count"] in ("few", "couple")
    return _whole(unit, today - _span(unit, count + slack))[0], _whole(unit, today - _span(unit, count - slack))[1]


def _rolling(found: re.Match[str], today: date) -> Days:
    return today - _span(found["unit"], _count(found) if found["count"] else 1), today + _DAY


def _last_or_this(found: re.Match[str], today: date) -> Days:
    unit = found["unit"]
    back = found["cue"] in ("last", "previous") or (unit == "weekend" and today.weekday() < 5)
    return _whole(unit, today - _span(unit, back))


def _days_back(count: int) -> Callable[[re.Match[str], date], Days]:
    return lambda _, today: _whole("day", today - count * _DAY)


# The most exact first.
_PATTERNS: list[tuple[str, Callable[[re.Match[str], date], Days | None]]] = [
    (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _one_date),
    (rf"{_DATE} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _one_date),
    (rf"{_MONTH} (?:the )?{_DATE}(?:(?:, ?| ){_YEAR})?", _one_date),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _month_of_year),
    (rf"{_MONTH} (?:of )?(?P<year>last|this) year", _month_by_year),
    (rf"{_MONTH_CUE}[ -]{_MONTH}(?!'s)", _latest_month),
    (rf"(?P<week>last|this) week,? (?P<cue>on) {_WEEKDAY}", _weekday),
    (rf"(?:(?P<cue>last|this|on) )?{_WEEKDAY}(?: (?P<week>last|this) week)?", _weekday),
    ("day before yesterday", _days_back(2)),
    ("(?:yesterday|last night)(?:'s)?", _days_back(1)),
    (rf"{_COUNT} {_UNIT}s? (?:ago|back)", _ago),
    (rf"(?:past|last(?= \w+ (?:of )?(?:day|week|month|year)s)|(?<=the )last) (?:{_COUNT} )?{_UNIT}s?(?! of)", _rolling),
    (rf"(?P<cue>last|previous|this|(?:at|over|on) the(?= weekend)) {_UNIT}(?:'s)?(?! of)", _last_or_this),
    ("(?:today|tonight|this (?:morning|afternoon|evening))(?:'s)?", _days_back(0)),
    (rf"(?P<cue>in|during|since) {_YEAR}", lambda found, _: _whole("year", date(int(found["year"]), 1, 1))),
]
_READERS = [(re.compile(rf"\b(?:{pattern})(?!\w)"), read) for pattern, read in _PATTERNS]
_ANY_TIME_WORD = re.compile(rf"\d{{4}}|day|week|month|year|night|morning|noon|evening|\b{_MONTH}")
