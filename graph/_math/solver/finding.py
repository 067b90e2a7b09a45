"""Finds the problem and the answer in a chat message, and leaves dates, ages and scores alone."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from graph._math.solver.parsing import OPERATOR_WORDS, SUFFIX_WORDS, SUPERSCRIPTS, VULGAR_FRACTIONS, normalise
from graph._math.solver.solving import EVERY_NUMBER, NO_SOLUTION
from learner_memory._base.calendar_words import BELOW_TWENTY, ORDINALS, TENS

WORD_ANSWERS = {
    NO_SOLUTION: r"(?:there(?: is|'?s| are) )?no (?:solutions?|answer)",
    EVERY_NUMBER: r"(?:every|any|all)(?: real)? numbers?|infinite(?:ly many)? solutions|infinitely many",
    "true": "true",
    "false": "false",
}
MAX_MESSAGE = 4000

_NOT_MATHS = re.compile(
    r"""https?://\S+
      | (?<![\d/*+=^-])(?: \d{4}[-/]\d\d?[-/]\d\d? | \d\d?[-/]\d\d?[-/](?:19|20)\d\d | \d\d?:\d\d
        | (?:\+?\d{1,3}[ -])?(?:\(\d{3}\)\ ?|\d{3}[ -])\d{3}[ -]\d{4} )(?!\d)""",
    re.VERBOSE,
)
_SUFFIX_WORD = "|".join(map(re.escape, SUFFIX_WORDS))
# Roots and inequalities are kept in a run, so that they are refused whole and never half answered.
_OPERATOR_WORD = "|".join(map(re.escape, [*OPERATOR_WORDS, "sqrt", "square root of"]))
_PIECE = re.compile(
    rf"""(?P<number>[$£€]?(?:(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|(?<![a-z.])\.\d+|[{VULGAR_FRACTIONS}]))
      | (?P<suffix>[%{SUPERSCRIPTS})\]]|(?:{_SUFFIX_WORD})\b)
      | (?P<operator>[-+*/^=×÷−–·<>≤≥√]|(?<=\d)[:,](?=\d)|(?:{_OPERATOR_WORD})(?![a-z]))
      | (?P<open>[(\[]) | (?P<word>[a-z]+(?:['’][a-z]+)?) | (?P<other>[^ \t])""",
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = r"-? ?(?:(?:\d+ )?\d+ ?/ ?\d+|\d*\.\d+|\d+)%?"
_LONE_VALUE = re.compile(rf"(?:[a-z] ?= ?)?{_VALUE}|{_VALUE} ?= ?[a-z]")
_SIMPLIFIED = re.compile(r"-?\d+[a-z](?:/\d+)?(?: ?[-+] ?\d+)?|-?[a-z] ?[-+] ?\d+")
_OPERATION = re.compile(r"[\da-z)%] ?[-+*/÷^=<>≤≥] ?[-+( ]*[.\da-z√]|\d ?\(.*[-+]|(?:√|sqrt|root \*) ?\(?\d")
_RANGE_OR_DATE = re.compile(r"\d+(?:\.\d+)?(?: ?[-/] ?\d+(?:\.\d+)?)+%?|\d+ \d+/\d+")
_ASKS = re.compile(
    r"\b(?:what(?:['’]?s| is| about)|how much is|solve|simplify|reduce|calculate|compute|evaluate|work out)[ :]*$", re.I
)
_ANSWER_FOLLOWS = re.compile(
    r"[\s,.?!:;]*(?:(?:and|so|but|then|i think|i guess)\s+)*"
    r"(?:is(?: it| the answer)?|it['’]?s|it is|makes|gives|i (?:got|get|said|put)|got|(?:my "
    r"|the )?answer(?: is| was|:)?)?\s*",
    re.I,
)
_ANSWER_PRECEDES = re.compile(r"\s*(?:(?:as )?(?:the|my) (?:right )?answer |right |correct )?(?:for|to)\s*", re.I)
_ANSWER_LEAD = re.compile(
    r"(?:(?:oh|ok|okay|um+|hm+|so|wait|no(?=,)|maybe|then|actually|i think|i guess|i got|i get|is it|is|it['’]?s|it is|"
    r"would it be|(?:the |my )?answer(?: is)?)\b[\s,:.!]*)*",
    re.I,
)
_ANSWER_TAIL = re.compile(r"(?:[\s,.?!]|\b(?:right|correct|maybe|i think|i guess|then|is that|is it)\b)*", re.I)

_VALUES = BELOW_TWENTY | TENS
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {w: n for w, n in ORDINALS.items() if 3 <= n <= 10 or n == 12}
_UNITS = {
    "cm²": r"cm ?(?:²|\^ ?2|2|squared)|(?:sq|square) (?:cm|centimet(?:er|re)s?)",
    "m²": r"m ?(?:²|\^ ?2|2|squared)|(?:sq|square) (?:m|met(?:er|re)s?)",
    "cm": r"cm|centimet(?:er|re)s?",
    "mm": r"mm",
    "km": r"km|kilomet(?:er|re)s?",
    "m": r"m|met(?:er|re)s?",
    "°": r"°|º|deg(?:rees?)?",
    "$": r"dollars?|bucks|pounds?|euros?",
    "": r"stickers?|tickets?|badges?|posters?|weeks?|hours?|units?",
}
_UNIT = "|".join(_UNITS.values())
_NUMBER = r"[-−]?[$£€]?(?:(?:\d{1,9} )?\d{1,9} ?/ ?\d{1,9}|\d{0,9}\.\d{1,9}|\d{1,9})%?"
_ANSWER = rf"\d{{1,9}} ?(?::|to) ?\d{{1,9}}|(?:[a-z] ?= ?)?{_NUMBER}(?: ?(?:{_UNIT}))?"
# A number in passing ("give me 5 more") is no answer: it must end the message, and stand alone or follow a cue.
_FILLER = r"no|nah|u+h+|er+m*|oops|sorry|nvm|like|about|easy|prob\w*|ans|a(?=:)|it equals"
_STATED = re.compile(
    rf"(?:^\W{{0,3}}?|^(?:(?:{_FILLER})[ ,.:]+){{1,3}}|"
    r"\b(?:got|get|it'?s|it is|is it|answer(?: is)?|be|think|guess|maybe|so|then|oh|ok|um+|wait|meant?)"
    rf"[ ,:]+|= ?)({_ANSWER})(?: each)?"
    r"(?:[ ,.?!]|\b(?:right|correct|maybe|i think|i guess|is that|lol|duh|bro|obviously"
    r"|(?:but )?(?:i'?m )?not sure|idk)\b)*$"
)
_WHOLE = re.compile(rf"\b(?:({'|'.join(TENS)})[ -]({'|'.join(list(BELOW_TWENTY)[1:10])})|({'|'.join(_VALUES)}))\b")
_FRACTION = re.compile(rf"(?:\b(\d{{1,3}}|an?)[ -]|^(?=half))({'|'.join(_PARTS)})s?\b")
# Here "one" is a thing, not a number.
_A_THING = re.compile(r"\b(?:no|get|got|like|easy|wait) one\b(?![ -](?:and|half|third|quarter|\w+th)\b)")
_REWRITES = (
    (r"(?<=\d) (?:and|&) (?=\d+/\d)", " "),
    (r"^(\d+) out of (\d+)\b", r"\1/\2"),
    (r"(?<=\d)(?<!^\d)(?:th|rd)s\b", ""),
    (r"\bneg (?=\d)", "-"),
    (r"(?<![\d,])(\d+),(\d\d?)(?![\d,])", r"\1.\2"),
    (r"(?<=\d) point (?=\d)", "."),
    (r"(\d+(?:\.\d+)?) ?([$£€])", r"\2\1"),
)


@dataclass(frozen=True)
class Task:
    problem: str
    answer: str | None


class _Run(NamedTuple):
    """An unbroken stretch of maths in a message."""

    start: int
    end: int
    text: str
    plain: str


def find_task(message: str) -> Task | None:
    """The first problem in a message, with the learner's answer if they gave one.

    The problem may still be one that `solve` refuses, so that the learner hears why.
    """
    if len(message) > MAX_MESSAGE:
        return None
    message = _NOT_MATHS.sub(";", re.sub(r"[^\S\n]+", " ", message.strip()))
    runs = _runs(message)
    problem = next((run for run in runs if _is_problem(run, message)), None)
    if problem is None:
        return None
    left, *rest = re.split(r"=|\bequals\b|\bequal to\b", problem.text, flags=re.IGNORECASE)
    if rest and not re.search("[a-z]", problem.plain) and _LONE_VALUE.fullmatch(normalise(rest[-1])):
        return Task(left.strip(), rest[-1].strip())
    answer = next((run.text for run in runs if run is not problem and _answers(run, problem, message)), None)
    return Task(problem.text, answer or _word_answer_after(problem, message))


def find_answer(message: str) -> str | None:
    """An answer sent on its own, such as "12?", "i think x = 4" or "5x + 2"."""
    message = message.strip()
    if len(message) > MAX_MESSAGE or _NOT_MATHS.search(message):
        return None
    lead = _ANSWER_LEAD.match(message)
    rest = message[lead.end() if lead else 0 :]
    rest = re.sub(r"^([a-z]) is\b", r"\1 =", rest, flags=re.IGNORECASE)
    for name, pattern in WORD_ANSWERS.items():
        if (words := re.match(pattern, rest, re.IGNORECASE)) and _ANSWER_TAIL.fullmatch(rest, words.end()):
            return name
    for run in _runs(rest)[:1]:
        alone = not rest[: run.start].strip(" =") and _ANSWER_TAIL.fullmatch(rest, run.end)
        if alone and (_LONE_VALUE.fullmatch(run.plain) or _SIMPLIFIED.fullmatch(run.plain)):
            return run.text
    return None


def _runs(message: str) -> list[_Run]:
    pieces = list(_PIECE.finditer(message))
    groups: list[list[re.Match[str]]] = [[]]
    for index, piece in enumerate(pieces):
        group = groups[-1]
        following = pieces[index + 1] if index + 1 < len(pieces) else None
        if not _is_maths(piece, group[-1] if group else None, following):
            groups.append([])
        elif group and _starts_afresh(piece, group, following):
            groups.append([piece])
        else:
            group.append(piece)
    return [run for group in groups if group and (run := _trim(group, message))]


def _is_maths(piece: re.Match[str], previous: re.Match[str] | None, following: re.Match[str] | None) -> bool:
    if piece.lastgroup != "word":
        return piece.lastgroup != "other"
    word = piece[0].lower()
    before, after = (neighbour.lastgroup if neighbour else None for neighbour in (previous, following))
    if word == "of":
        return before in ("number", "suffix") and after in ("number", "open")
    touches = bool(previous and previous.end() == piece.start())
    if len(word) > 1:
        return len(word) == 2 and touches and "x" in word  # 2xy
    if word in ("i", "a") and not touches and following and following.lastgroup == "word":
        return False  # the English words, as in "I'm 14 - I like maths"
    if word == "x" and previous and after in ("number", "open"):
        return True
    return touches or before in ("operator", "open") or after in ("operator", "suffix")


def _starts_afresh(piece: re.Match[str], group: list[re.Match[str]], following: re.Match[str] | None) -> bool:
    """Two values side by side are separate things, as in "is 7x8 54" and "3x=12 x=4"."""
    previous = group[-1]
    if previous.lastgroup not in ("number", "suffix") or previous.end() == piece.start():
        return False
    next_text = following[0] if following else ""
    if piece.lastgroup == "number":
        mixed = next_text == "/" and (len(group) < 2 or group[-2][0] != "/")
        return not (mixed or piece[0] in VULGAR_FRACTIONS)
    return piece.lastgroup == "word" and next_text == "=" and any(earlier[0] == "=" for earlier in group)


def _trim(group: list[re.Match[str]], message: str) -> _Run | None:
    """Drop the punctuation of the sentence around the maths: a dash, a trailing "=", half a pair of brackets."""
    unclosed = sum((piece[0] in "([") - (piece[0] in ")]") for piece in group)
    first, last = 0, len(group) - 1
    while first <= last and (group[last].lastgroup == "open" or group[last][0] in ("=", "-", "–", "times")):
        unclosed -= group[last].lastgroup == "open"
        last -= 1
    if unclosed < 0 and group[last][0] == ")":
        last -= 1
    opener, mid_sentence = group[0], group[0].start() > 0
    aside = opener[0] == "(" and unclosed > 0 and ")" in message[group[last].end() :]
    dash = opener[0] in "-–" and mid_sentence and message.startswith(" ", opener.end())
    if opener[0] == "=" or aside or dash:
        first += 1
    if first > last:
        return None
    start, end = group[first].start(), group[last].end()
    return _Run(start, end, message[start:end], normalise(message[start:end]))


def _is_problem(run: _Run, message: str) -> bool:
    plain = run.plain
    if not _OPERATION.search(plain) or not re.search(r"\d|[a-z].*=", plain):
        return False
    lead_in = message[max(0, run.start - 30) : run.start]
    if re.search(r"\b(?:(?:half|thirds?|quarters?) of|twice|double) $", lead_in, re.IGNORECASE):
        return False  # part of the problem is in words, and answering only the rest would mislead
    asked = _ASKS.search(lead_in) is not None
    if _LONE_VALUE.fullmatch(plain):
        return asked
    alone = not (message[: run.start] + message[run.end :]).strip(" ?=.!")
    spelled_out = re.search(r"minus|take away|−", run.text, re.IGNORECASE)
    if _RANGE_OR_DATE.fullmatch(plain) and not spelled_out:
        return asked or (alone and not re.fullmatch(r"\d{3}-\d{4}|\d+/\d+/\d+", plain))
    if re.fullmatch(r"\d+ of \d+|[a-z]-\d+|\d+-[a-z]|\d+ times - \d+|\d+/[a-z]", run.text, re.IGNORECASE):
        return asked  # "page 2 of 5", "K-12", "I tried 3 times - 2 were wrong"
    return True


def _answers(run: _Run, problem: _Run, message: str) -> bool:
    if not _LONE_VALUE.fullmatch(run.plain):
        return False
    if "=" in run.plain and "=" in problem.plain:
        return True
    if run.start < problem.start:
        return _ANSWER_PRECEDES.fullmatch(message, run.end, problem.start) is not None
    return bool(_ANSWER_FOLLOWS.fullmatch(message, problem.end, run.start) and _ANSWER_TAIL.fullmatch(message, run.end))


def _word_answer_after(problem: _Run, message: str) -> str | None:
    answer = find_answer(re.sub(r"^[\s,.?!]*(?:has )?", "", message[problem.end :]))
    return answer if answer in (NO_SOLUTION, EVERY_NUMBER) else None


def in_figures(text: str) -> str:
    """In lower case and without emoji. Other words stay as they are."""
    text = " ".join(re.sub("[\u2600-\u27bf\ufe0f\u200d\U0001f000-\U0001faff]", " ", text.lower()).split())
    if not _A_THING.search(text):
        text = _WHOLE.sub(lambda found: str(sum(_VALUES[word] for word in found.groups() if word)), text)
    text = _FRACTION.sub(lambda found: f"{found[1] if (found[1] or '').isdigit() else 1}/{_PARTS[found[2]]}", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def read_answer(message: str) -> str | None:
    """The one answer that a message gives, whether or not it also gives the problem."""
    if len(message) > MAX_MESSAGE:
        return None
    if answer := find_answer(message):
        return answer
    figures = in_figures(message.replace("’", "'"))
    if not find_task(message) and (answer := find_answer(figures)):
        return answer
    stated = _STATED.search(figures)
    task = find_task(message)
    if task and not (stated and stated.start(1) == 0):
        return task.answer  # the 20 of "3x + 5 = 20" is part of the problem
    return stated[1] if stated else None


def split_unit(answer: str) -> tuple[str, str]:
    """The value and its unit, which is empty if there is none that matters."""
    answer = answer.lower().strip(" .!?")
    for unit, pattern in _UNITS.items():
        if found := re.search(rf"(?<=\d) ?(?:{pattern})$", answer):
            return answer[: found.start()], unit
    return answer, ""


def same_answer(first: str, second: str) -> bool:
    """Whether two wordings are one answer: "x = 4" and "4", or "12cm" and "12"."""

    def bare(answer: str) -> str:
        value = normalise(split_unit(in_figures(answer[:MAX_MESSAGE]))[0].replace(" to ", ":"))
        return re.sub(r"^[a-z] ?=|= ?[a-z]$|(?<!\d) | (?!\d)", "", value)

    return bare(first) == bare(second)
