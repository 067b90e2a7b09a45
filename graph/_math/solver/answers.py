"""Reads the answer in a learner's message, in figures or in words: a value, perhaps with a unit, or a ratio."""

import re

from graph._math.solver.finding import MAX_MESSAGE, find_answer, find_task
from graph._math.solver.parsing import normalise

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7}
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


_PARTS |= {"eighth": 8, "ninth": 9, "tenth": 10, "twelfth": 12}
_WHOLE = re.compile(rf"\b(?:({'|'.join(_TENS.split())})[ -]({'|'.join(_SMALL.split()[1:10])})|({'|'.join(_VALUES)}))\b")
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
