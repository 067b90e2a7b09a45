"""Pure rules: what an agent has earned the right to do unaided, and what counts against it."""

from enum import StrEnum
from typing import NamedTuple

from .._base.subjects import GENERAL
from ..errors import InvalidInput
from ..grants import is_report
from ..schema import MemoryItem, Statement, is_guess

STUDENT_CONFIDENCE = 0.5


class Maturity(StrEnum):
    STUDENT = "STUDENT"
    INTERN = "INTERN"
    SUPERVISED = "SUPERVISED"
    AUTONOMOUS = "AUTONOMOUS"

    @property
    def rank(self) -> int:
        return list(Maturity).index(self)


class Threshold(NamedTuple):
    episodes: int
    intervention_rate: float
    score: int


BARS = {
    Maturity.INTERN: Threshold(10, 0.5, 70),
    Maturity.SUPERVISED: Threshold(25, 0.2, 85),
    Maturity.AUTONOMOUS: Threshold(50, 0.0, 95),
}


class Breach(StrEnum):
    """The constitutional checks, each named for its failure."""

    OUT_OF_SCOPE = "out_of_scope"
    UNGROUNDED = "ungrounded"
    SENSITIVE_GUESS = "sensitive_guess"
    LEAKED_BLOCK = "leaked_block"


def maturity_named(name: object) -> Maturity:
    try:
        return Maturity(str(name).upper())
    except ValueError:
        raise InvalidInput(
            f"The level {{given}} is not known. Use one of: {', '.join(Maturity)}.", given=repr(name)
        ) from None


def capped(maturity: Maturity | None, statement: Statement) -> Statement:
    """Here and below, a maturity of None is a grant that maturity does not narrow."""
    if maturity is Maturity.STUDENT and is_guess(statement) and statement.confidence > STUDENT_CONFIDENCE:
        return statement.model_copy(update={"confidence": STUDENT_CONFIDENCE})
    return statement


def why_above_level(
    maturity: Maturity | None, agent_id: str, new: Statement | None, replaced: tuple[MemoryItem, ...] = ()
) -> str | None:
    """Why the learner must approve this guess, or this removal when `new` is None."""
    if maturity is None or (new is not None and not is_guess(new)):
        return None
    reported = new is not None and is_report(new)
    if new is not None and not reported and new.subject == GENERAL and maturity.rank < Maturity.SUPERVISED.rank:
        return "This tutor may not yet share its guesses with other tutors, so it waits for you."
    for old in replaced:
        if reported and old.author == agent_id:
            continue
        if maturity.rank < (Maturity.INTERN if old.author == agent_id else Maturity.AUTONOMOUS).rank:
            return "This tutor may not yet change that guess by itself, so it waits for you."
    return None
