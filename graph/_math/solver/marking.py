"""Judges a learner's answer and says why, without giving the right one away."""

import re
from fractions import Fraction
from math import gcd

from graph._math.solver.answers import split_unit
from graph._math.solver.expressions import (
    Brackets,
    Node,
    Number,
    Operation,
    Problem,
    Unknown,
    collect,
    evaluate,
    expand,
    render,
    show,
    walk,
)
from graph._math.solver.finding import WORD_ANSWERS
from graph._math.solver.misconceptions import MISCONCEPTIONS, diagnose
from graph._math.solver.parsing import parse
from graph._math.solver.results import Exercise, MathError, Solution, Verdict
from graph._math.solver.solving import EVERY_NUMBER, solve

KEEP_GOING = "That still needs working out. Keep going until you have a single number."
_INVERSES = {"+": "-", "-": "+", "×": "÷", "÷": "×"}
_RATIO = re.compile(r"(\d{1,9}) ?(?::|to) ?(\d{1,9})")


def check(problem: str, answer: str) -> Verdict:
    solution, parsed = solve(problem), parse(problem)
    said = answer.strip(" .!?").lower()
    word = next((name for name, pattern in WORD_ANSWERS.items() if re.fullmatch(pattern, said)), None)
    if word == solution.answer:
        return Verdict(True, f"That's right. {solution.steps[-1]}")
    if word:
        return Verdict(False, f'"{word.capitalize()}" doesn\'t fit this one. {solution.hint}')
    if parsed.right and not parsed.letter:
        raise MathError("That statement is either true or false. Which do you think?")
    given = _read_answer(said, parsed.letter)
    if parsed.letter and not parsed.right:
        return _check_expression(parsed, given, solution)
    if not isinstance(given, Number):
        return Verdict(False, KEEP_GOING, finished=False)
    if parsed.right:
        verdict = _check_equation(parsed, parsed.right, given, solution)
    else:
        verdict = _check_calculation(parsed, given, solution)
    if not verdict.correct and (found := diagnose(parsed, given.value)):
        return Verdict(False, found.explanation, found)
    return verdict


def _read_answer(answer: str, letter: str | None) -> Node:
    given = parse(answer)
    if letter and given.letter and given.letter != letter:
        raise MathError(f"The unknown in this problem is {letter}, but your answer uses {given.letter}.")
    if given.right is None or isinstance(given.right, Unknown):
        return given.left
    if isinstance(given.left, Unknown):
        return given.right
    return Operation("-", given.left, given.right)  # a line of working, such as 3x = 15, is not yet a number


def _simplest_form_note(given: Number) -> str:
    if "/" not in given.text or given.text.endswith("%"):
        return ""
    top, bottom = map(int, given.text.split()[-1].split("/"))
    if gcd(top, bottom) > 1 or bottom == 1:
        return f" It isn't in simplest form yet: {given.text} simplifies to {given.value}."
    return ""


def _rounding_note(given: Number, exact: Fraction) -> str | None:
    places = len(given.text.partition(".")[2])
    rounded = places and (exact * 10**places).denominator != 1
    if rounded and "%" not in given.text and given.value and abs(given.value - exact) < Fraction(1, 10**places):
        return f"{given.text} is very close, but it isn't exact. Try again without rounding; a fraction may help."
    return None


def _check_equation(problem: Problem, right_side: Node, given: Number, solution: Solution) -> Verdict:
    left, right = (
        show(evaluate(side, given.value), problem.decimals or "." in given.text) for side in (problem.left, right_side)
    )
    trial = f"With {problem.letter} = {given.text}, the left side is {left} and the right side is {right}"
    if solution.answer == EVERY_NUMBER:
        return Verdict(
            False, f"{trial}, so it works. But is it the only number that does? Try another.", finished=False
        )
    if left == right:
        return Verdict(True, f"That's right. {trial}.{_simplest_form_note(given)}")
    difference = collect(expand(Operation("-", problem.left, right_side)))
    rounding = difference.coefficient and _rounding_note(given, -difference.constant / difference.coefficient)
    return Verdict(False, rounding or f"{trial}, so the two sides don't match.", finished=not rounding)


def _check_expression(problem: Problem, given: Node, solution: Solution) -> Verdict:
    # Two different lines cross at most once, so two trial values settle it.
    terms = expand(given)
    for trial in (Fraction(2), Fraction(3)):
        wanted, got = (show(evaluate(node, trial), problem.decimals) for node in (problem.left, given))
        if wanted != got:
            return Verdict(
                False, f"Try {problem.letter} = {trial}: the original gives {wanted}, but yours gives {got}."
            )
    if len(terms) > max(len(collect(terms).terms()), 1) or any(isinstance(part, Brackets) for part in walk(given)):
        advice = "That is equal to the original, but it isn't simplified yet. Expand and collect like terms."
        return Verdict(False, advice, finished=False)
    return Verdict(True, f"That's right: {solution.problem} = {solution.answer}.")


def _check_calculation(problem: Problem, given: Number, solution: Solution) -> Verdict:
    exact = evaluate(problem.left)
    if given.value == exact:
        if isinstance(problem.left, Number) and _simplest_form_note(given):
            return Verdict(False, "That has the same value, but it can be simplified further.", finished=False)
        return Verdict(True, f"That's right: {solution.problem} = {given.text}.{_simplest_form_note(given)}")
    if rounding := _rounding_note(given, exact):
        return Verdict(False, rounding, finished=False)
    reason = ("The size is right, but look again at the sign." if given.value == -exact else None) or _work_backwards(
        problem, given, exact
    )
    return Verdict(False, reason or f"{given.text} is too {'big' if given.value > exact else 'small'}. {solution.hint}")


def _work_backwards(problem: Problem, given: Number, exact: Fraction) -> str | None:
    match problem.left:
        case Operation(symbol, Number() as left, Number() as right) if symbol in _INVERSES and right.value:
            undone = Operation(_INVERSES[symbol], given, right)
            value = evaluate(undone)
            awkward = value.denominator != 1 and left.value.denominator == 1
            if exact in (value, left.value) or awkward or "%" in left.text:
                return None
            return (
                f"Check it backwards: {render(undone)} = {show(value, problem.decimals)}, but it "
                f"should give {left.text}."
            )
    return None


def mark(exercise: Exercise, answer: str) -> Verdict:
    value, unit = split_unit(answer)
    if ":" in exercise.answer:
        return _mark_ratio(exercise, value)
    if _RATIO.fullmatch(value):
        return Verdict(False, "This one needs a single number, not a ratio.", finished=False)
    if exercise.expression:
        # In algebra, the m of "5m" is the unknown.
        return check(exercise.expression, answer if unit and unit == parse(exercise.expression).letter else value)
    if exercise.unit.startswith("/"):  # a missing numerator may come with its denominator
        value = value.replace(" ", "").removesuffix(exercise.unit)
    given = parse(re.sub(r"^[a-z] ?=", "", value))
    if given.right or not isinstance(given.left, Number):
        return Verdict(False, KEEP_GOING, finished=False)
    key = Fraction(exercise.answer)
    if given.left.value != key:
        size = f"{given.left.text} is too {'big' if given.left.value > key else 'small'}."
        return _slip(exercise, str(given.left.value)) or Verdict(False, size)
    if unit and unit != exercise.unit:
        return Verdict(False, f"The number is right, but is {unit} the right unit here?", finished=False)
    return Verdict(True, f"That's right: {written_answer(exercise)}.")


def written_answer(exercise: Exercise) -> str:
    answer, unit = exercise.answer, exercise.unit
    return f"${answer}" if unit == "$" else f"{answer} {unit}" if unit[:1].isalpha() else answer + unit


def _mark_ratio(exercise: Exercise, answer: str) -> Verdict:
    found = _RATIO.fullmatch(answer)
    if not found:
        return Verdict(False, "Write it as a ratio: two whole numbers with a colon between them.", finished=False)
    first, second = int(found[1]), int(found[2])
    factor = gcd(first, second) or 1
    simplest = f"{first // factor}:{second // factor}"
    if simplest != exercise.answer:
        return _slip(exercise, simplest) or Verdict(False, f"{first}:{second} isn't the same proportion.")
    if factor > 1:
        return Verdict(False, "That is the same ratio, but it can be simplified further.", finished=False)
    return Verdict(True, f"That's right: {simplest}.")


def _slip(exercise: Exercise, given: str) -> Verdict | None:
    found = next((MISCONCEPTIONS[code] for code, outcome in exercise.slips if outcome == given), None)
    return Verdict(False, found.explanation, found) if found else None
