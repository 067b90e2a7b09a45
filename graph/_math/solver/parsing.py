"""From the many ways that pupils type maths to an expression tree. Nothing typed is ever evaluated as code."""

import re
import unicodedata
from fractions import Fraction

from graph._math.solver.expressions import (
    DIVISION_BY_ZERO,
    MAX_DIGITS,
    TOO_BIG,
    MathError,
    Node,
    Number,
    Operation,
    Problem,
    Unknown,
    bracket,
    negate,
    walk,
)

VULGAR_FRACTIONS = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
OPERATOR_WORDS = {
    "to the power of": "^", "multiplied by": "*", "divided by": "÷", "take away": "-", "equal to": "=",
    "equals": "=", "negative": "-", "times": "*", "minus": "-", "plus": "+", "over": "/",
}  # fmt: skip
SUFFIX_WORDS = {"squared": "^2", "cubed": "^3", "percent": "%", "per cent": "%"}

_WORDS = OPERATOR_WORDS | SUFFIX_WORDS | {"of": "*"}
_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(_WORDS)})(?![a-z])")
_SYMBOLS = str.maketrans("×·⋅−–—⁄[]", "***---/()", "$£€")
_RAISED = str.maketrans(SUPERSCRIPTS, "0123456789-")
# An x is a times sign only when a value stands on each side: 7x8, 7 x -8 and 3 x y, but not 7x-8.
_TIMES_X = re.compile(r"(?<=[\d)%]) ?x ?(?=\.?\d)|(?<=[\d)%a-z]) x (?=[\d(a-z]|-\.?\d)|(?<=[\d)])x(?=\([^a-z]*$)")
MAX_LENGTH = 300
MAX_TOKENS = 80
MAX_DEPTH = 12

# A fraction is one number, except where that would break the order of operations: 2^3/4, 3/4^2, x/2/3.
_TOKEN = re.compile(
    r"""(?<![/^])(?<!\^\ )(?<![/^]-)(?<!\^\ -)(?:\d+\ )?\d+/\d+(?![\d.]|\ ?\^)%?
      | (?:\d+(?:\.\d+)?|\.\d+)%? | [a-z]+ | \S""",
    re.VERBOSE | re.ASCII,
)


def normalise(text: str) -> str:
    text = " ".join(text.lower().translate(_SYMBOLS).replace("**", "^").split())
    text = re.sub(f"[{VULGAR_FRACTIONS}]", lambda found: _spell_fraction(found[0]), text)
    text = re.sub(f"[{SUPERSCRIPTS}]+", lambda found: f"^{found[0].translate(_RAISED)} ", text)
    text = re.sub(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!\d)", lambda found: found[0].replace(",", ""), text)
    text = _WORD.sub(lambda found: f" {_WORDS[found[0]]} ", text)
    text = " ".join(text.split()).replace(" %", "%")
    return _TIMES_X.sub(" * ", text)


def _spell_fraction(character: str) -> str:
    return " " + unicodedata.normalize("NFKC", character).replace("⁄", "/")


def parse(text: str) -> Problem:
    if len(text) > MAX_LENGTH:
        raise MathError("That problem is too long for me. Send one part at a time.")
    plain = normalise(text).rstrip("?. =")
    tokens = _TOKEN.findall(plain)
    _refuse_unsupported(tokens)
    reader = _Reader(tokens)
    left = reader.sum()
    right = reader.sum() if reader.take("=") else None
    reader.finish()
    parts = [*walk(left), *(walk(right) if right else ())]
    letters = sorted({part.letter for part in parts if isinstance(part, Unknown)})
    if len(letters) > 1:
        raise MathError(f"That has more than one unknown ({', '.join(letters)}). I can only work with one at a time.")
    written = "".join(part.text for part in parts if isinstance(part, Number))
    decimals = "/" not in written and (any(mark in written for mark in ".%") or any(mark in text for mark in "$£€"))
    return Problem(left, right, letters[0] if letters else None, decimals)


def _refuse_unsupported(tokens: list[str]) -> None:
    if not tokens:
        raise MathError("I don't see a problem there. Try something like 3x + 5 = 20.")
    if len(tokens) > MAX_TOKENS:
        raise MathError("That problem is too long for me. Send one part at a time.")
    if tokens.count("=") > 1:
        raise MathError("That has more than one equals sign. Send one equation at a time.")
    for token in tokens:
        if token in "<>≤≥":
            raise MathError("That is an inequality. I can only solve equations, which have an equals sign.")
        if token in ("√", "sqrt"):
            raise MathError("I can't work with square roots. I can do arithmetic and linear equations.")
        if not (_is_number(token) or _is_letter(token) or token in "+-*/÷^()="):
            raise MathError(
                f'I can\'t read "{token[:20]}". Use numbers, + - × ÷, brackets and one letter as the unknown.'
            )


def _is_number(token: str) -> bool:
    return re.match(r"\.?[0-9]", token) is not None


def _is_letter(token: str) -> bool:
    return len(token) == 1 and "a" <= token <= "z"


def _read_number(token: str) -> Number:
    if sum(character.isdigit() for character in token) > MAX_DIGITS:
        raise MathError(TOO_BIG)
    try:
        value = sum((Fraction(part) for part in token.rstrip("%").split()), Fraction())
    except ZeroDivisionError:
        raise MathError(DIVISION_BY_ZERO) from None
    return Number(value / 100 if token.endswith("%") else value, f"0{token}" if token[0] == "." else token)


class _Reader:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]
        self._depth = 0

    def take(self, *symbols: str) -> str | None:
        return self._tokens.pop() if self._peek() in symbols else None

    def finish(self) -> None:
        if self._peek() == ")":
            raise MathError("There is a closing bracket without an opening one.")
        if self._tokens:
            raise MathError(f"A sign such as + or × seems to be missing before {self._peek()}.")

    def sum(self) -> Node:
        node = self._product()
        while symbol := self.take("+", "-"):
            node = Operation(symbol, node, self._product())
        return node

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _product(self) -> Node:
        node = self._signed()
        while True:
            if symbol := self.take("*", "/", "÷"):
                right = self._signed()
                # Pupils read 6 ÷ 2x as 6 ÷ (2x), but 1/2x as half of x.
                if symbol == "÷" and _is_letter(self._peek()):
                    right = bracket(Operation("×", right, self._power()))
                node = Operation("×" if symbol == "*" else "÷", node, right)
            elif self._peek() == "(" or _is_letter(self._peek()):
                node = Operation("×", node, self._power())
            else:
                return node

    def _signed(self) -> Node:
        # Every recursion passes through here, so this one counter bounds brackets, signs and towers.
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise MathError("That has too many layers for me. Try the inside part first.")
        self.take("+")
        node = negate(self._signed()) if self.take("-") else self._power()
        self._depth -= 1
        return node

    def _power(self) -> Node:
        base = self._atom()
        return Operation("^", base, self._signed()) if self.take("^") else base

    def _atom(self) -> Node:
        if self.take("("):
            inner = self.sum()
            if not self.take(")"):
                raise MathError("A bracket is opened but not closed.")
            return bracket(inner)
        if _is_number(self._peek()):
            return _read_number(self._tokens.pop())
        if _is_letter(self._peek()):
            return Unknown(self._tokens.pop())
        raise MathError(f"A number seems to be missing {f'before {self._peek()}' if self._tokens else 'at the end'}.")
