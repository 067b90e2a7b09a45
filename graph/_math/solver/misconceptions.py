"""Name a misconception by running the faulty procedure, and seeing whether it leads to the answer given."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import lcm

from graph._math.solver.expressions import (
    Brackets,
    Node,
    Number,
    Operation,
    Problem,
    calculate,
    collect,
    evaluate,
    expand,
    written_fraction,
)
from graph._math.solver.results import MathError, Misconception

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
