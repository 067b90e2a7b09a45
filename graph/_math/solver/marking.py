"""Judges a learner's answer and names the likely misconception, without giving the right answer away."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm

from graph._math.solver.expressions import (
    Brackets,
    MathError,
    Node,
    Number,
    Operation,
    Problem,
    Unknown,
    calculate,
    collect,
    evaluate,
    expand,
    render,
    show,
    walk,
    written_fraction,
)
from graph._math.solver.finding import WORD_ANSWERS, split_unit
from graph._math.solver.parsing import parse
from graph._math.solver.practice import Exercise
from graph._math.solver.solving import EVERY_NUMBER, Solution, solve


@dataclass(frozen=True)
class Misconception:
    wording: str  # fixed and tentative, because it may become a memory
    explanation: str


KEEP_GOING = "That still needs working out. Keep going until you have a single number."
_INVERSES = {"+": "-", "-": "+", "×": "÷", "÷": "×"}
_RATIO = re.compile(r"(\d{1,9}) ?(?::|to) ?(\d{1,9})")

_Outcomes = Iterator[tuple[str, Fraction]]
_PIECES = "The bottom is the size of the pieces: get a common denominator, then change only the tops."

# Code: what may be remembered, what it looks like they did, and what to think about instead.
_KNOWN = {
    "add_bottoms": ("add the denominators when adding fractions", "added the bottoms as well as the tops", _PIECES),
    "subtract_bottoms": (
        "subtract the denominators when subtracting fractions", "subtracted the bottoms as well as the tops", _PIECES,
    ),
    "unscaled_tops": (
        "change a denominator without changing its numerator", "changed the bottoms but kept the old tops",
        "Whatever you multiply a bottom by, multiply its top by the same.",
    ),
    "cross_multiply": (
        "cross-multiply when multiplying fractions", "multiplied each top by the other bottom",
        "To multiply, go straight across: top times top, bottom times bottom.",
    ),
    "no_flip": (
        "forget to invert the divisor when dividing fractions", "multiplied without flipping the second fraction",
        "Dividing by a fraction is multiplying by its flip.",
    ),
    "wrong_flip": (
        "invert the first fraction when dividing fractions", "flipped the first fraction",
        "Keep the first as it is, and flip the one you are dividing by.",
    ),
    "power_as_product": (
        "treat an exponent as a multiplier", "multiplied the number by its exponent",
        "An exponent means repeated multiplying.",
    ),
    "left_to_right": (
        "work left to right, ignoring the order of operations", "worked left to right",
        "Multiplying and dividing come before adding and subtracting.",
    ),
    "lost_negative": (
        "drop a sign when subtracting a negative number", "treated the two minus signs as one",
        "Taking away a negative moves you up the number line.",
    ),
    "product_sign": (
        "mix up the sign when multiplying or dividing negatives", "got the size right but not the sign",
        "Matching signs give a positive, and different signs give a negative.",
    ),
    "unaligned_points": (
        "line up last digits instead of decimal points", "lined up the last digits",
        "Line up the decimal points, so that tenths meet tenths.",
    ),
    "same_operation": (
        "move a term across an equation without changing its sign", "moved a number across without undoing it",
        "Undo adding by subtracting, and subtracting by adding, on both sides.",
    ),
    "subtract_coefficient": (
        "subtract a coefficient instead of dividing by it", "subtracted the number in front of the letter",
        "That number multiplies the letter, so undo it by dividing.",
    ),
    "half_expanded": (
        "multiply only the first term in a bracket", "multiplied only the first thing in the brackets",
        "The number outside multiplies everything inside.",
    ),
    "additive": (
        "add instead of multiplying when scaling a fraction or ratio", "added the same amount to both numbers",
        "To keep the same proportion, multiply both by the same number.",
    ),
    "part_as_whole": (
        "read a ratio as a fraction of the whole", "used the ratio as if it were a fraction",
        "Add the two numbers of the ratio to find how many parts make the whole.",
    ),
    "reversed_ratio": (
        "write a ratio in the wrong order", "wrote the ratio the other way round",
        "Keep the order that the question uses.",
    ),
    "percent_as_amount": (
        "treat a percentage as a plain amount", "used the percentage as a plain amount",
        "It means that many out of every 100, so find that share of the price first.",
    ),
    "area_for_perimeter": (
        "confuse area and perimeter", "found the area", "Perimeter is the distance round the edge.",
    ),
    "perimeter_for_area": (
        "confuse area and perimeter", "found the perimeter", "Area counts the squares that cover the inside.",
    ),
    "two_sides": (
        "add only two sides for a perimeter", "added only two sides", "Go all the way round: there are four.",
    ),
    "no_half": (
        "forget to halve for the area of a triangle", "found the area of the whole rectangle",
        "The triangle covers half of it.",
    ),
    "full_turn": (
        "use 360 degrees where angles add up to 180", "started from 360°",
        "That is a full turn; these make half of one.",
    ),
    "added_sides": (
        "add the sides without squaring in Pythagoras' theorem", "added the two sides",
        "It is their squares that add up.",
    ),
    "no_root": (
        "forget the square root in Pythagoras' theorem", "stopped at the square of the side",
        "Which number times itself makes that?",
    ),
}  # fmt: skip
MISCONCEPTIONS = {
    code: Misconception(f"May {habit}", f"It looks like you {did}. {advice}")
    for code, (habit, did, advice) in _KNOWN.items()
}


@dataclass(frozen=True)
class Verdict:
    correct: bool
    explanation: str
    misconception: Misconception | None = None
    finished: bool = True  # False for a line of working or a rounded answer, which is neither right nor wrong yet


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


def _not_yet(advice: str) -> Verdict:
    return Verdict(False, f"{advice} Have another go.", finished=False)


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
        return _not_yet(advice)
    return Verdict(True, f"That's right: {solution.problem} = {solution.answer}.")


def _check_calculation(problem: Problem, given: Number, solution: Solution) -> Verdict:
    exact = evaluate(problem.left)
    if given.value == exact:
        if isinstance(problem.left, Number) and _simplest_form_note(given):
            return _not_yet("That has the same value, but it can be simplified further.")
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
        return _not_yet("This one needs a single number, not a ratio.")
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
        return _not_yet(f"The number is right, but is {unit} the right unit here?")
    return Verdict(True, f"That's right: {written_answer(exercise)}.")


def written_answer(exercise: Exercise) -> str:
    answer, unit = exercise.answer, exercise.unit
    return f"${answer}" if unit == "$" else f"{answer} {unit}" if unit[:1].isalpha() else answer + unit


def _mark_ratio(exercise: Exercise, answer: str) -> Verdict:
    found = _RATIO.fullmatch(answer)
    if not found:
        return _not_yet("Write it as a ratio: two whole numbers with a colon between them.")
    first, second = int(found[1]), int(found[2])
    factor = gcd(first, second) or 1
    simplest = f"{first // factor}:{second // factor}"
    if simplest != exercise.answer:
        return _slip(exercise, simplest) or Verdict(False, f"{first}:{second} isn't the same proportion.")
    if factor > 1:
        return _not_yet("That is the same ratio, but it can be simplified further.")
    return Verdict(True, f"That's right: {simplest}.")


def _slip(exercise: Exercise, given: str) -> Verdict | None:
    found = next((MISCONCEPTIONS[code] for code, outcome in exercise.slips if outcome == given), None)
    return Verdict(False, found.explanation, found) if found else None


def diagnose(problem: Problem, given: Fraction) -> Misconception | None:
    """For an answer already known to be wrong."""
    outcomes = _equation(problem.left, problem.right) if problem.right else _calculation(problem.left)
    with suppress(MathError, ZeroDivisionError):  # a faulty procedure may well divide by zero
        return next((MISCONCEPTIONS[code] for code, value in outcomes if value == given), None)
    return None


def _calculation(node: Node) -> _Outcomes:
    match node:
        case Operation("^", Number() as left, Number() as right):
            yield "power_as_product", left.value * right.value
        case Operation(symbol, Number() as left, Number() as right):
            yield from (_fractions if "/" in right.text else _numbers)(symbol, left, right)
        case Operation("+" | "-" as symbol, first, Operation("×" | "÷" as later, second, third)):
            early = calculate(symbol, evaluate(first), evaluate(second))
            yield "left_to_right", calculate(later, early, evaluate(third))


def _fractions(symbol: str, left: Number, right: Number) -> _Outcomes:
    (a, b), (c, d) = written_fraction(left), written_fraction(right)
    if symbol == "÷":
        yield "no_flip", left.value * right.value
        yield "wrong_flip", right.value / left.value
    elif symbol == "×":
        yield "cross_multiply", Fraction(a * d, b * c)
    elif "/" in left.text:
        sign = 1 if symbol == "+" else -1
        if b + sign * d:
            yield "add_bottoms" if sign > 0 else "subtract_bottoms", Fraction(a + sign * c, b + sign * d)
        yield "unscaled_tops", Fraction(a + sign * c, lcm(b, d))


def _numbers(symbol: str, left: Number, right: Number) -> _Outcomes:
    if symbol == "-" and right.value < 0:
        yield "lost_negative", left.value + right.value
    if symbol in "×÷" and min(left.value, right.value) < 0:
        yield "product_sign", -calculate(symbol, left.value, right.value)
    places = [len(value.text.partition(".")[2]) for value in (left, right)]
    if symbol in "+-" and places[0] != places[1]:
        digits = calculate(symbol, left.value * 10 ** places[0], right.value * 10 ** places[1])
        yield "unaligned_points", digits / 10 ** max(places)


def _equation(left_side: Node, right_side: Node) -> _Outcomes:
    left, right = collect(expand(left_side)), collect(expand(right_side))
    coefficient = left.coefficient - right.coefficient
    match left_side:
        case Operation("×", Number(), Brackets(inner)):
            yield "half_expanded", (right.constant - collect(expand(inner)).constant) / coefficient
    yield "same_operation", (right.constant + left.constant) / coefficient
    if coefficient > 1 and coefficient.denominator == 1:
        yield "subtract_coefficient", right.constant - left.constant - coefficient
