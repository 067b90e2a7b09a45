"""One checked answer."""

from dataclasses import dataclass
from datetime import datetime

# A judgement, not a measurement: the benchmark's log does not record hints.
HINTED_CREDIT = 0.5


@dataclass(frozen=True, slots=True)
class Attempt:
    """Not a validated `Value`, because a school's log holds hundreds of thousands."""

    learner_id: str
    skill: str
    correct: bool
    item_id: str | None = None
    hinted: bool = False
    at: datetime | None = None

    @property
    def credit(self) -> float:
        """How much of an unaided right answer this is, from 0 to 1."""
        return (HINTED_CREDIT if self.hinted else 1.0) if self.correct else 0.0
