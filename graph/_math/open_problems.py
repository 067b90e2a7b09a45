"""The problems of a thread. They live in its tool artifacts, so the model never holds a key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel

from graph._math import solver
from graph._math.solver.parsing import normalise
from learner_memory._turn.threads import split_turn, text_of
from learner_memory._turn.transcript import tool_results


class Sheet(BaseModel, frozen=True):
    """One problem, and what has happened to it."""

    exercise: solver.Exercise
    number: int = 0
    """Its place in a practice set, or 0 for a problem that the learner brought."""
    total: int = 0
    hinted: bool = False
    shown: bool = False
    answered: bool = False
    solved: bool = False

    @property
    def is_open(self) -> bool:
        return not (self.shown or self.solved)

    def after(self, **changes: bool) -> Self:
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Desk:
    sheets: list[Sheet]
    """Each state of each problem, oldest first."""
    seen: list[Sheet]
    """Those from before the learner's latest message: the only ones that could have helped with it."""
    spoken: Sequence[str]

    @classmethod
    def read(cls, state: Mapping[str, Any]) -> Self:
        earlier, turn = split_turn(state["messages"])
        seen, new = (
            [Sheet.model_validate(sheet) for result in tool_results(part) for sheet in result.get("sheets", ())]
            for part in (earlier, turn)
        )
        spoken = [text_of(m) for m in earlier if m.type != "tool"] + [text_of(m) for m in turn if m.type == "human"]
        return cls([*seen, *new], seen, spoken)

    @property
    def current(self) -> Sheet | None:
        """The problem that the learner last saw, or after a finished detour, the practice that it interrupted."""
        last = self.seen[-1] if self.seen else None
        return last if last and last.is_open else self.practice or last

    @property
    def practice(self) -> Sheet | None:
        """The practice problem that is waiting for an answer."""
        last = next((sheet for sheet in reversed(self.seen) if sheet.number), None)
        return last if last and last.is_open else None

    def sheet_for(self, problem: str) -> Sheet:
        """The named problem, or the current one. Raises `MathError` when there is neither."""
        current = self.current
        if not problem.strip() or (current and _squeezed(problem) == _squeezed(current.exercise.question)):
            if current is None:
                raise solver.MathError('There is no open problem. Send me one, or say "practice".')
            return current
        exercise = solver.brought(problem)
        for sheet in filter(None, (current, self.practice)):
            if _identity(sheet.exercise) == _identity(exercise):
                return sheet
        # Bringing a problem again does not make it new.
        before = self._states(exercise, self.seen)
        flags = {name: any(getattr(sheet, name) for sheet in before) for name in ("hinted", "shown", "answered")}
        return Sheet(exercise=exercise, **flags)

    def is_a_step(self, sheet: Sheet) -> bool:
        """Whether a problem is a line of working on the open one, such as 3x = 15 on the way from 3x + 5 = 20."""
        current = self.current
        if not current or not current.is_open or sheet is current or not (current.number or current.hinted):
            return False
        return solver.same_answer(sheet.exercise.answer, current.exercise.answer)

    def counts(self, sheet: Sheet) -> bool:
        """Whether an answer is evidence: the first, to a problem that the learner has read, with no solution shown."""
        if (
            not sheet.exercise.skill
            or sheet.shown
            or any(s.answered for s in self._states(sheet.exercise, self.sheets))
        ):
            return False
        asked = _squeezed(sheet.exercise.expression)
        return bool(sheet.number) or any(
            asked in _squeezed(text)
            or ((task := solver.find_task(text)) and _same_problem(task.problem, sheet.exercise))
            for text in reversed(self.spoken)
        )

    @staticmethod
    def _states(exercise: solver.Exercise, sheets: list[Sheet]) -> list[Sheet]:
        return [sheet for sheet in sheets if _identity(sheet.exercise) == _identity(exercise)]


def _identity(exercise: solver.Exercise) -> str:
    return solver.solve(exercise.expression).problem if exercise.expression else exercise.question


def _same_problem(problem: str, exercise: solver.Exercise) -> bool:
    try:
        return solver.solve(problem).problem == _identity(exercise)
    except solver.MathError:
        return False


def _squeezed(text: str) -> str:
    return normalise(text).replace(" ", "")
