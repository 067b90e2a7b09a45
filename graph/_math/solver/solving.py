"""Chooses the method for a problem, and solves a linear equation by doing the same thing to both sides."""

from fractions import Fraction
from math import lcm

from graph._math.solver.arithmetic import Move, work_out
from graph._math.solver.expressions import (
    Brackets,
    Linear,
    Node,
    Number,
    Problem,
    Term,
    collect,
    evaluate,
    expand,
    has_unknown,
    show,
    walk,
    write_terms,
)
from graph._math.solver.parsing import parse
from graph._math.solver.results import Solution

NO_SOLUTION = "no solution"
EVERY_NUMBER = "every number"


def tidy(problem: Problem, letter: str) -> list[Move]:
    """Expand and collect each side, leaving out any move that changes nothing."""
    sides = [side for side in (problem.left, problem.right) if side]
    expanded = [expand(side) for side in sides]
    collected = [collect(terms).terms() for terms in expanded]
    expanded_line, collected_line = (
        " = ".join(write_terms(terms, letter, problem.decimals) for terms in stage) for stage in (expanded, collected)
    )
    moves = []
    if expanded_line != str(problem):
        brackets = any(isinstance(part, Brackets) and has_unknown(part) for side in sides for part in walk(side))
        moves.append(Move("Expand the brackets" if brackets else "Write each term as simply as you can", expanded_line))
    if any(len(before) > max(len(after), 1) for before, after in zip(expanded, collected, strict=True)):
        moves.append(Move("Collect like terms", collected_line))
    return moves


def solve_equation(problem: Problem, right_side: Node, letter: str) -> tuple[list[Move], str]:
    """The moves and the answer."""
    moves = tidy(problem, letter)
    left, right = collect(expand(problem.left)), collect(expand(right_side))

    def write(side: Linear) -> str:
        return write_terms(side.terms(), letter, problem.decimals)

    def record(instruction: str) -> None:
        moves.append(Move(instruction, f"{write(left)} = {write(right)}"))

    def undo(term: Term) -> str:
        size = write_terms([Term(abs(term.size), term.has_unknown)], letter, problem.decimals)
        return f"Subtract {size} from both sides" if term.size > 0 else f"Add {size} to both sides"

    multiple = lcm(*(value.denominator for value in (*left, *right)))
    if multiple > 1 and not problem.decimals and (left != Linear(Fraction(1), Fraction()) or right.coefficient):
        left, right = (Linear(side.coefficient * multiple, side.constant * multiple) for side in (left, right))
        record(f"Multiply both sides by {multiple} to clear the fractions")
    # Keeping the larger count of the unknown on the left avoids a negative coefficient.
    if right.coefficient and (not left.coefficient or right.coefficient > left.coefficient):
        left, right = right, left
        record(f"Swap the sides, so that {letter} can be gathered on the left")
    if moved := right.coefficient:
        left, right = Linear(left.coefficient - moved, left.constant), Linear(Fraction(), right.constant)
        record(undo(Term(moved, True)))
    if not left.coefficient:
        always = left.constant == right.constant
        outcome = "always true, so every number works" if always else "never true, so there is no solution"
        moves.append(Move(f"Look at what is left without {letter}", f"{write(left)} = {write(right)} is {outcome}"))
        return moves, EVERY_NUMBER if always else NO_SOLUTION
    if moved := left.constant:
        left, right = Linear(left.coefficient, Fraction()), Linear(Fraction(), right.constant - moved)
        record(undo(Term(moved, False)))
    if (divisor := left.coefficient) != 1:
        left, right = Linear(Fraction(1), Fraction()), Linear(Fraction(), right.constant / divisor)
        record(f"Divide both sides by {show(divisor, problem.decimals)}")
    answer = f"{letter} = {write(right)}"
    left_value, right_value = (
        show(evaluate(side, right.constant), problem.decimals) for side in (problem.left, right_side)
    )
    moves.append(
        Move(
            "Check by substituting into the original equation",
            f"with {answer}, the left side is {left_value} and the right side is {right_value}",
        )
    )
    return moves, answer


def solve(problem: str) -> Solution:
    """Work out a calculation, solve an equation, simplify an expression or test a statement such as 7 × 8 = 54."""
    parsed = parse(problem)
    left, right, letter, decimals = parsed.left, parsed.right, parsed.letter, parsed.decimals
    if letter and right:
        moves, answer = solve_equation(parsed, right, letter)
        hint = f"{moves[0].instruction}."
    elif letter:
        answer = write_terms(collect(expand(left)).terms(), letter, decimals)
        moves = tidy(parsed, letter) or [Move("Look for like terms to collect", f"{answer} has none")]
        hint = f"{moves[0].instruction}."
    elif right:
        values = evaluate(left), evaluate(right)
        answer = "true" if values[0] == values[1] else "false"
        moves = [move for side in (left, right) if not isinstance(side, Number) for move in work_out(side, decimals)[0]]
        sides = " and ".join(show(value, decimals) for value in values)
        moves.append(Move("Compare the two sides", f"they are {sides}, so the statement is {answer}"))
        hint = "Work out each side on its own, then compare them."
    else:
        answer = show(evaluate(left), decimals)
        moves, hint = work_out(left, decimals)
    return Solution(str(parsed), tuple(map(str, moves)), answer, hint)
