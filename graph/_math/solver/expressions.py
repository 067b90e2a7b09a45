"""The expression tree: how it is written down, its exact value, and its terms when it is linear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

MAX_DIGITS = 30
DIVISION_BY_ZERO = "That divides by zero, which has no answer: nothing can be shared into 0 groups."
TOO_BIG = "Those numbers get too big for me to write out. Try smaller ones."
MAX_DECIMAL_PLACES = 12
MAX_EXPONENT = 100


class MathError(ValueError):
    """A problem or answer that cannot be worked with. The message is written for the learner."""


@dataclass(frozen=True)
class Number:
    value: Fraction
    text: str  # kept so that 2/4, 0.5 and 50% each stay as the learner wrote them


@dataclass(frozen=True)
class Unknown:
    letter: str


@dataclass(frozen=True)
class Negation:
    inner: "Node"


@dataclass(frozen=True)
class Brackets:
    inner: "Node"


@dataclass(frozen=True)
class Operation:
    symbol: str  # + - × ÷ ^
    left: "Node"
    right: "Node"


Node = Number | Unknown | Negation | Brackets | Operation


@dataclass(frozen=True)
class Problem:
    left: Node
    right: Node | None
    letter: str | None
    decimals: bool  # whether to work in decimals rather than fractions

    def __str__(self) -> str:
        return render(self.left) if self.right is None else f"{render(self.left)} = {render(self.right)}"


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Operation):
        yield from walk(node.left)
        yield from walk(node.right)
    elif isinstance(node, Negation | Brackets):
        yield from walk(node.inner)


def has_unknown(node: Node) -> bool:
    return any(isinstance(part, Unknown) for part in walk(node))


def bracket(inner: Node) -> Node:
    """Brackets round a lone number are dropped; `render` puts them back where they are needed."""
    return inner if isinstance(inner, Number | Brackets) else Brackets(inner)


def negate(inner: Node) -> Node:
    if isinstance(inner, Number) and inner.value > 0:
        return Number(-inner.value, f"-{inner.text}")
    return Negation(inner)


def show(value: Fraction, decimals: bool = False) -> str:
    """Write a value exactly: as a decimal if asked and if it ends, otherwise as a fraction."""
    scale = 10**MAX_DECIMAL_PLACES
    if not decimals or value.denominator == 1 or scale % value.denominator:
        return str(value)
    whole, part = divmod(int(abs(value) * scale), scale)
    return f"{'-' if value < 0 else ''}{whole}.{part:0{MAX_DECIMAL_PLACES}}".rstrip("0")


def number(value: Fraction, decimals: bool = False) -> Number:
    return Number(value, show(value, decimals))


def written_fraction(value: Number) -> tuple[int, int]:
    """Top and bottom as written, so 2/4 gives (2, 4)."""
    top, slash, bottom = value.text.partition("/")
    if slash and " " not in top and bottom.isdigit():
        return int(top), int(bottom)
    return value.value.as_integer_ratio()


def render(node: Node) -> str:
    match node:
        case Number():
            return node.text
        case Unknown():
            return node.letter
        case Brackets():
            return f"({render(node.inner)})"
        case Negation():
            return f"-{_operand(node.inner)}"
        case Operation():
            return _render_operation(node)


def _render_operation(node: Operation) -> str:
    left, right = node.left, node.right
    if node.symbol == "^":
        return f"{_tight(left)}^{_tight(right)}"
    if node.symbol == "×" and isinstance(left, Number):
        if left.text.endswith("%"):
            return f"{left.text} of {_operand(right)}"
        base = right.left if isinstance(right, Operation) else right
        if isinstance(base, Unknown | Brackets) and has_unknown(base):
            return f"({left.text}){render(right)}" if "/" in left.text else f"{left.text}{render(right)}"
    if node.symbol == "÷" and isinstance(right, Number) and right.text.isdigit():
        text = render(left)
        if has_unknown(left) and (text[-1].isalpha() or text[-1] == ")"):
            return f"{text}/{right.text}"
    return f"{render(left)} {node.symbol} {_operand(right)}"


def _operand(node: Node) -> str:
    text = render(node)
    return f"({text})" if text.startswith("-") else text


def _tight(node: Node) -> str:
    text = render(node)
    return text if isinstance(node, Brackets) or text.replace(".", "").isalnum() else f"({text})"


def evaluate(node: Node, unknown: Fraction = Fraction()) -> Fraction:
    match node:
        case Number():
            return node.value
        case Unknown():
            return unknown
        case Brackets():
            return evaluate(node.inner, unknown)
        case Negation():
            return -evaluate(node.inner, unknown)
        case Operation():
            return calculate(node.symbol, evaluate(node.left, unknown), evaluate(node.right, unknown))


def calculate(symbol: str, left: Fraction, right: Fraction) -> Fraction:
    match symbol:
        case "+":
            result = left + right
        case "-":
            result = left - right
        case "×":
            result = left * right
        case "÷":
            if right == 0:
                raise MathError(DIVISION_BY_ZERO)
            result = left / right
        case _:
            result = _power(left, right)
    if max(abs(result.numerator), result.denominator) > 10**MAX_DIGITS:
        raise MathError(TOO_BIG)
    return result


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise MathError("I can only work with whole-number exponents.")
    if abs(exponent) > MAX_EXPONENT:
        raise MathError(TOO_BIG)
    if base == 0 and exponent <= 0:
        raise MathError(DIVISION_BY_ZERO if exponent else "0^0 has no agreed value, so I can't work that out.")
    return base**exponent.numerator


class Term(NamedTuple):
    size: Fraction
    has_unknown: bool


class Linear(NamedTuple):
    coefficient: Fraction
    constant: Fraction

    def terms(self) -> list[Term]:
        return [term for term in (Term(self.coefficient, True), Term(self.constant, False)) if term.size]


def expand(node: Node) -> list[Term]:
    if not has_unknown(node):
        return [Term(evaluate(node), False)]
    match node:
        case Brackets():
            return expand(node.inner)
        case Negation():
            return _scale(node.inner, "×", Fraction(-1))
        case Operation("+", left, right):
            return expand(left) + expand(right)
        case Operation("-", left, right):
            return expand(left) + _scale(right, "×", Fraction(-1))
        case Operation("×", left, right) if not has_unknown(left):
            return _scale(right, "×", evaluate(left))
        case Operation("×" | "÷" as symbol, left, right) if not has_unknown(right):
            return _scale(left, symbol, evaluate(right))
        case Operation("^", left, right) if not has_unknown(right) and evaluate(right) == 1:
            return expand(left)
        case Operation("÷"):
            raise MathError("That divides by the unknown, so it isn't linear. I can solve ones like x/4 = 3.")
        case Operation():
            raise MathError(
                "That isn't linear: the unknown is in a power or multiplied by itself. I can solve "
                "ones like 3x + 5 = 20."
            )
    return [Term(Fraction(1), True)]


def _scale(node: Node, symbol: str, factor: Fraction) -> list[Term]:
    return [Term(calculate(symbol, term.size, factor), term.has_unknown) for term in expand(node)]


def collect(terms: Sequence[Term]) -> Linear:
    return Linear(
        sum((term.size for term in terms if term.has_unknown), Fraction()),
        sum((term.size for term in terms if not term.has_unknown), Fraction()),
    )


def write_terms(terms: Sequence[Term], letter: str, decimals: bool) -> str:
    line = ""
    for term in terms:
        text = show(abs(term.size), decimals)
        if term.has_unknown:
            top, slash, bottom = text.partition("/")
            text = f"{'' if top == '1' else top}{letter}{slash}{bottom}"
        if line:
            line += f" {'-' if term.size < 0 else '+'} {text}"
        else:
            line = f"-{text}" if term.size < 0 else text
    return line or "0"
