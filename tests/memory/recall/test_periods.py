import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learner_memory._recall.periods import named_period
from tests.memory.recall.helpers import NOW


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what did we do yesterday?", "2026-03-03", "2026-03-03"),
        ("the day before yesterday", "2026-03-02", "2026-03-02"),
        ("Today’s lesson", "2026-03-04", "2026-03-04"),
        ("what did I get wrong on Monday?", "2026-03-02", "2026-03-02"),
        ("last Tuesday", "2026-03-03", "2026-03-03"),
        ("last Wednesday", "2026-02-25", "2026-02-25"),
        ("on Tuesday last week", "2026-02-24", "2026-02-24"),
        ("last week on Tuesday", "2026-02-24", "2026-02-24"),
        ("since Monday", "2026-03-02", "2026-03-04"),
        ("last week", "2026-02-23", "2026-03-01"),
        ("this week", "2026-03-02", "2026-03-08"),
        ("at the weekend", "2026-02-28", "2026-03-01"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("in the last 3 days", "2026-03-01", "2026-03-04"),
        ("over the past week", "2026-02-25", "2026-03-04"),
        ("3 days ago", "2026-03-01", "2026-03-01"),
        ("a few days ago", "2026-02-28", "2026-03-02"),
        ("two weeks ago", "2026-02-16", "2026-02-22"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("last March", "2025-03-01", "2025-03-31"),
        ("in May", "2025-05-01", "2025-05-31"),
        ("in May I was ill", "2025-05-01", "2025-05-31"),
        ("the last week of January", "2026-01-01", "2026-01-31"),
        ("January last year", "2025-01-01", "2025-01-31"),
        ("May 2023", "2023-05-01", "2023-05-31"),
        ("7 May 2023", "2023-05-07", "2023-05-07"),
        ("on May 7th, 2023", "2023-05-07", "2023-05-07"),
        ("2023-05-07", "2023-05-07", "2023-05-07"),
        ("on 7 May we met", "2025-05-07", "2025-05-07"),
        ("29 February", "2024-02-29", "2024-02-29"),
        ("in 2023", "2023-01-01", "2023-12-31"),
    ],
)
def test_periods(query, first, last):
    start, end = (datetime.fromisoformat(day) for day in (first, last))
    assert named_period(query, NOW) == (start.astimezone(), (end + timedelta(days=1)).astimezone())


@pytest.mark.parametrize(
    "query",
    [
        *("", "fractions", "May I have a hint?", "this may confuse me", "question 7 may be wrong", "we march on"),
        *("the soldiers march 20 miles", "my friend April", "next Monday", "every Tuesday", "on Mondays", "Monday"),
        *("31 February", "9999 years ago", "what is 2023 + 7", "in decimals", "the last day of school"),
    ],
)
def test_words_that_name_no_period(query):
    assert named_period(query, NOW) is None


def test_days_are_local_even_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        period = named_period("yesterday", datetime(2026, 3, 10, 2, tzinfo=UTC))
    time.tzset()
    assert period == (datetime(2026, 3, 8, 5, tzinfo=UTC), datetime(2026, 3, 9, 4, tzinfo=UTC))


@given(st.lists(st.sampled_from(["0", "31", "9999", "2023", "may", "since", "last", "years", "ago", "few", "weekend"])))
def test_any_words_give_a_real_period_or_none(words):
    period = named_period(" ".join(words), NOW)
    assert period is None or period[0] < period[1]
