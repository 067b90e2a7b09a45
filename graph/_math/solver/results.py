"""The values the maths package hands to a tutor."""

from dataclasses import dataclass


class MathError(ValueError):
    """A problem or answer that cannot be worked with. The message is written for the learner."""


@dataclass(frozen=True)
class Solution:
    problem: str
    steps: tuple[str, ...]
    answer: str
    hint: str


@dataclass(frozen=True)
class Misconception:
    wording: str  # fixed and tentative, because it may become a memory
    explanation: str


@dataclass(frozen=True)
class Verdict:
    correct: bool
    explanation: str
    misconception: Misconception | None = None
    finished: bool = True  # False for a line of working or a rounded answer, which is neither right nor wrong yet


@dataclass(frozen=True)
class Exercise:
    """A question with its key. `expression` is the bare maths, when the question is no more than that."""

    skill: str
    question: str
    answer: str
    hint: str
    steps: tuple[str, ...]
    expression: str = ""
    unit: str = ""
    slips: tuple[tuple[str, str], ...] = ()  # a misconception's code, and the answer that it leads to


@dataclass(frozen=True)
class Task:
    problem: str
    answer: str | None


@dataclass(frozen=True)
class Topic:
    name: str
    explanation: str
    example: str
