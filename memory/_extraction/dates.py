"""Dates as people type them, resolved against the day of the message."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from .._base.calendar_words import DAY_NAME, MONTH_NAME, MONTHS, NUMBER, ORDINAL, WEEKDAYS, month_number, number
from ..errors import InvalidInput

MONTH = rf"(?:{MONTH_NAME})\b\.?"
WEEKDAY = rf"(?:{DAY_NAME}|mon|tues?|weds?|thur?s?|fri)\b"
_DAY = rf"(?:{ORDINAL}|{NUMBER})"
_YEAR = r"(?:,? \d{4}\b)?"
_NUMERIC = r"\d{4}-\d\d-\d\d|--\d\d-\d\d|\d\d?[/.-]\d\d?(?:[/.-](?:\d{4}|\d\d))?\b"
CALENDAR_DATE = rf"(?:(?:the )?{_DAY} ?(?:of )?{MONTH}{_YEAR}|{MONTH} (?:the )?{_DAY}{_YEAR}|{_NUMERIC})"
_GAP = (
    rf"(?:in )?(?:like |about )?(?P<count>{NUMBER}|an?|a couple(?: of)?) (?P<unit>day|week|fortnight|month)s?"
    r"(?: time| away| (?:from |after |on )?(?P<start>.+))?"
)
_SHORT_FORMS = {
    r"tmrw?|tmw|2m(?:oro|rw)|tomo(?:z|rr?o)?|tomm?orr?ow?": "tomorrow",
    "wk": "week",
    "wks": "weeks",
    "nxt": "next",
}
WHEN = (
    rf"(?:(?:{NUMBER}|a) (?:week|day)s? (?:from|after|on) (?:today|tomorrow|now|{WEEKDAY})"
    rf"|(?:(?:on|by|for) )?(?:(?:{WEEKDAY},? )?{CALENDAR_DATE}|(?:the )?day after tomorrow|tomorrow|today|tonight"
    rf"|next week (?:on )?{WEEKDAY}|(?:(?:this coming|this|next) )?{WEEKDAY}(?: (?:next|this) week| the {ORDINAL})?"
    rf"|the {ORDINAL}|(?:next|this) (?:weekend|week|month)\b|this (?:morning|afternoon|evening))"
    rf"|in the week of {CALENDAR_DATE}|in (?:{NUMBER}|a) (?:day|week|month)s?\b|in {MONTH}{_YEAR})"
)


@dataclass(frozen=True)
class When:
    day: date
    """The last day that the words can mean."""
    wording: str
    """The same in words that stay true: "on 4 March 2026", "in the week of 9 March 2026"."""


def spell(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def calendar_date(text: str) -> tuple[int | None, int, int]:
    """The year if one is given, the month and the day. Refuses a date that is impossible or can be read two ways."""
    text = " ".join(text.lower().split()).rstrip(".")
    if not re.fullmatch(CALENDAR_DATE, text, re.IGNORECASE):
        raise InvalidInput("I could not read that as a day and a month. Try writing it like 15 July.")
    year, month, day = _in_digits(text) if re.fullmatch(_NUMERIC, text) else _in_words(text)
    if not 1 <= month <= 12:
        raise InvalidInput(f"There is no month {month}, so that date cannot be right.")
    if year is not None and not 1900 <= year <= 2200:
        raise InvalidInput(f"The year {year} does not look right.")
    if not 1 <= day <= calendar.monthrange(year or 2000, month)[1]:
        raise InvalidInput(f"{MONTHS[month - 1]} does not have {day} days, so that date cannot be right.")
    return year, month, day


def _in_digits(text: str) -> tuple[int | None, int, int]:
    parts = [int(part) for part in re.findall(r"\d+", text)]
    if text.startswith("--"):
        return None, parts[0], parts[1]
    if text[:4].isdigit():
        return parts[0], parts[1], parts[2]
    first, second = parts[:2]
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        raise InvalidInput(
            f"{text} could mean {first} {MONTHS[second - 1]} or {second} {MONTHS[first - 1]}. "
            "Write the month as a word, so that I get it right."
        )
    year = None if len(parts) == 2 else parts[2] if parts[2] > 99 else parts[2] + (2000 if parts[2] < 60 else 1900)
    return (year, first, second) if second > 12 >= first else (year, second, first)


def _in_words(text: str) -> tuple[int | None, int, int]:
    year = re.search(r"(?<=\w)[.,]* (\d{4})$", text)
    text = text[: year.start()] if year else text
    day = re.sub(rf"{MONTH}|\b(?:the|of)\b", "", text, flags=re.IGNORECASE)
    return int(year[1]) if year else None, _month_in(text) or 0, number(day) or 0


def _month_in(text: str) -> int | None:
    found = re.search(rf"(?<![a-z]){MONTH}", text, re.IGNORECASE)
    return month_number(found[0]) if found else None


def resolve(text: str, today: date) -> When | None:
    """When something still to come will happen."""
    text = " ".join(text.lower().split())
    for short, word in _SHORT_FORMS.items():
        text = re.sub(rf"\b(?:{short})\b", word, text)
    if gap := re.fullmatch(_GAP, text):
        start = resolve(gap["start"], today) if gap["start"] not in (None, "now") else _on(today)
        return start and _on(_later(start.day, gap["count"], gap["unit"]))
    monday = today - timedelta(today.weekday())
    if written := re.search(CALENDAR_DATE, text, re.IGNORECASE):
        day = _next_date(*calendar_date(written[0]), today)
        return _week_of(day) if "week of" in text else _on(day)
    if "tomorrow" in text:
        return _on(today + timedelta(2 if "after" in text else 1))
    if re.search("today|tonight|this (?:morning|afternoon|evening)", text):
        return _on(today)
    if nth := re.search(rf"the ({ORDINAL})", text):
        return _on(_next_day_of_month(number(nth[1]) or 0, today))
    if named := re.search(rf"\b{WEEKDAY}", text):
        weekday = [day[:3] for day in WEEKDAYS].index(named[0][:3])
        if "next" in text:
            return _on(monday + timedelta(7 + weekday))
        ahead = (weekday - today.weekday()) % 7
        return _on(today + timedelta(ahead or (0 if "this" in text else 7)))
    if re.search(r"(?:this|next|of the) week(?:end)?$", text) and "after" not in text:
        return _week_of(monday + timedelta(7 * ("next" in text)))
    if re.search(r"(?:this|next|of the) month$", text):
        return _month_of(today + relativedelta(months=int("next" in text)))
    if month := _month_in(text):
        year = re.search(r"(?:19|20|21)\d\d", text)
        return _month_of(date(int(year[0]) if year else today.year + (month < today.month), month, 1))
    return None


def _later(start: date, count: str, unit: str) -> date:
    times = 2 if "couple" in count else number(count) or 1
    if times > 400:
        raise InvalidInput("That is too far ahead to be a date that I should keep.")
    days = {"day": 1, "week": 7, "fortnight": 14, "month": 0}[unit]
    return start + relativedelta(days=times * days, months=times * (unit == "month"))


def _next_date(year: int | None, month: int, day: int, today: date) -> date:
    if year:
        return date(year, month, day)
    # A date that has only just gone by means that one, not next year's.
    years = (n for n in range(today.year - 1, today.year + 9) if day <= calendar.monthrange(n, month)[1])
    return next(found for n in years if (found := date(n, month, day)) >= today - timedelta(14))


def _next_day_of_month(day: int, today: date) -> date:
    for months in range(3):
        found = today + relativedelta(months=months, day=day)
        if found.day == day and found >= today:
            return found
    raise InvalidInput(f"No month has a day {day}, so that date cannot be right.")


def _on(day: date) -> When:
    return When(day, f"on {spell(day)}")


def _week_of(day: date) -> When:
    return When(day + timedelta(6 - day.weekday()), f"in the week of {spell(day)}")


def _month_of(day: date) -> When:
    return When(day + relativedelta(day=31), f"in {MONTHS[day.month - 1]} {day.year}")
