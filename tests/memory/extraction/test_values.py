"""Canonical values and relative dates."""

from datetime import UTC, date, datetime

import pytest

from learner_memory._extraction.dates import resolve
from learner_memory._extraction.normalize import normalize_value
from learner_memory.errors import InvalidInput

AT = datetime(2026, 3, 3, tzinfo=UTC)  # a Tuesday


@pytest.mark.parametrize(
    ("property", "value", "canonical"),
    [
        ("city", "N.Y.C.", "New York"),
        ("country", "the UK", "United Kingdom"),
        *(("birthday", day, "--07-15") for day in ("July 15th", "15 jul 2011", "7/15", "2011-07-15", "--07-15")),
        ("birthday", "29 February", "--02-29"),
        ("age", "fourteen years old", "14"),
        ("grade", "ninth grade", "grade 9"),
        ("grade", "Y9", "year 9"),
        ("pet", "puppies", "dog"),
        ("shoe_size", " 6 ", "6"),
    ],
)
def test_canonical(property: str, value: str, canonical: str) -> None:
    assert normalize_value(property, value, AT) == canonical
    assert normalize_value(property, canonical, AT) == canonical


@pytest.mark.parametrize(
    ("property", "value"),
    [("age", "300"), ("age", "old"), ("grade", "40"), ("birthday", "31 Feb"), ("birthday", "03/04"), ("name", "123")],
)
def test_refused(property: str, value: str) -> None:
    with pytest.raises(InvalidInput):
        normalize_value(property, value, AT)


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("on tuesday", date(2026, 3, 10)),
        ("next friday", date(2026, 3, 13)),
        ("in two weeks", date(2026, 3, 17)),
        ("on the 2nd", date(2026, 4, 2)),
        ("on 5 January", date(2027, 1, 5)),
        ("next month", date(2026, 4, 30)),
    ],
)
def test_relative_dates(words: str, day: date) -> None:
    when = resolve(words, AT.date())
    assert when is not None
    assert when.day == day
