"""A made-up class, whose records come from three weeks of lessons with the real tutors and the offline model."""

import secrets
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from api.services.accounts import Accounts
from api.services.authorship import NewMemory, Voice
from api.services.sharing import Sharing
from graph._runtime.conversations import Conversations
from learner_memory import PortableMemoryService
from learner_memory._identity.accounts import Role

SIGN_INS = {Role.LEARNER: "alice", Role.GUARDIAN: "pat", Role.TEACHER: "rivera", Role.ADMIN: "admin"}
_MATH, _WRITING = "math_tutor", "writing_coach"
_FIRST_DAY = 21
_TERM = timedelta(days=90)
_FOR_THE_TEACHER: dict[str, object] = {
    "allowed_subjects": ["math"],
    "allowed_categories": ["mastery", "goal"],
    "include_general": False,
    "can_write": True,
}
# Chloe keeps the tutors' guesses to herself, and Femi does not share at all.
_SHARES: dict[str, dict[str, object]] = {
    "alice": {},
    "ben": {},
    "chloe": {"include_inferred": False, "can_write": False},
    "dev": {},
    "esme": {},
}


class _Lesson(NamedTuple):
    days_ago: int
    learner: str
    tutor: str
    lines: Sequence[str]


_LESSONS = (
    _Lesson(20, "alice", _MATH, ["I live in Leeds", "I like seeing an example first", "3x = 12, x = 9"]),
    _Lesson(18, "alice", _WRITING, ["My dog's name is Max. I love basketball.", "I want to get better at essays"]),
    _Lesson(16, "alice", _MATH, ["I want to pass my algebra exam", "x + 7 = 15, x = 8", "4x = 28, x = 7"]),
    _Lesson(14, "ben", _MATH, ["I love football", "1/2 + 1/3 = 2/5", "1/4 + 1/5 = 2/9", "2/3 + 1/6 = 3/9"]),
    _Lesson(13, "alice", _MATH, ["1/2 + 1/3 = 2/5", "1/4 + 1/5 = 2/9", "x - 4 = 9, x = 13"]),
    _Lesson(12, "chloe", _MATH, ["1/2 + 1/3 = 5/6", "1/4 + 1/5 = 9/20", "2/3 + 1/6 = 5/6", "3/8 + 1/4 = 5/8"]),
    _Lesson(11, "dev", _MATH, ["1/2 + 1/3 = 2/5", "3/8 + 1/4 = 4/12", "1/4 + 1/5 = 9/20", "2/3 + 1/6 = 3/9"]),
    _Lesson(10, "alice", _WRITING, ["My sister Maya helps me with spelling", "My birthday is July 15th"]),
    _Lesson(9, "esme", _MATH, ["2 + 3 * 4 = 20", "10 - 2 * 3 = 24", "6 + 4 * 5 = 50", "1/2 + 1/3 = 5/6"]),
    _Lesson(8, "femi", _MATH, ["1/2 + 1/3 = 2/5", "5x = 35, x = 7"]),
    _Lesson(7, "alice", _MATH, ["2/3 + 1/6 = 5/6", "6x = 42, x = 7", "x + 12 = 20, x = 8", "2 + 3 * 4 = 14"]),
    _Lesson(6, "ben", _MATH, ["2 + 3 * 4 = 20", "10 - 2 * 3 = 24", "6 + 4 * 5 = 26", "4x = 28, x = 7"]),
    _Lesson(5, "chloe", _MATH, ["3x = 12, x = 9", "4x = 28, x = 24", "6x = 48, x = 42"]),
    _Lesson(4, "dev", _MATH, ["3x = 12, x = 4", "4x = 28, x = 7", "6x = 42, x = 7", "x + 7 = 15, x = 8"]),
    _Lesson(3, "alice", _WRITING, ["I just moved to York", "My birthday is July 20th"]),
    _Lesson(1, "alice", _MATH, ["Short hints help me", "3/8 + 1/4 = 5/8", "9x = 72, x = 8", "Solve 2x + 6 = 20"]),
)  # fmt: skip


class Rewound:
    """A service's clock that can be set back, so that the lessons have a past."""

    days = 0

    def __call__(self) -> datetime:
        return datetime.now(UTC) - timedelta(days=self.days)


def enrol(service: PortableMemoryService, accounts: Accounts, clock: Rewound) -> dict[str, str]:
    """Fills a service that runs on `clock`. Returns the new passwords of the accounts in `SIGN_INS`."""
    clock.days = _FIRST_DAY
    passwords = {name: "-".join(secrets.token_hex(2) for _ in range(3)) for name in SIGN_INS.values()}
    made = {
        role: (accounts.register if role in (Role.LEARNER, Role.GUARDIAN) else accounts.create_staff)(
            name, passwords[name], role
        )
        for role, name in SIGN_INS.items()
    }
    accounts.guardians.accept(made[Role.GUARDIAN], accounts.guardians.invite(made[Role.LEARNER]).code)
    for learner, terms in _SHARES.items():
        sharing = Sharing(service, accounts, service.grants.owner(learner))
        sharing.share(SIGN_INS[Role.TEACHER], _FOR_THE_TEACHER | terms, clock() + _TERM)
    with closing(Conversations(service)) as tutors:
        for lesson in _LESSONS:
            clock.days, thread_id = lesson.days_ago, None
            for line in lesson.lines:
                thread_id = tutors.turn(lesson.learner, lesson.tutor, line, thread_id).thread_id
    clock.days = 0
    seen = NewMemory(content="Explains her working clearly at the board", category="mastery", subject="math")
    Voice(service, accounts.live_grants(made[Role.TEACHER], SIGN_INS[Role.LEARNER])[-1]).add(seen)
    return passwords
