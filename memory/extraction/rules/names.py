"""Reads the name of a person, pet or place, with or without its capitals."""

import re

from memory.extraction.normalize import proper
from memory.extraction.rules.lexicon import ADVERB, FIRST_NAME, PREPOSITION, any_of
from memory.extraction.rules.phrases import Phrase
from memory.words import STOP_WORDS

_WORD = re.compile(r"[^\W\d_][^\s,]*")
_FUNCTION_WORD = re.compile(
    rf"(?:{ADVERB}|{PREPOSITION}|"
    + any_of("""not no yes because though although since lol haha btw tbh please thanks ok okay right today
    tomorrow later back ever never last next every nice instead anyway until while tho currently originally
    where love like hate home""")
    + ")$",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    any_of("""extra kinda sorta gonna outta stuck done ready fine good great bad sorry sure lost tired bored
    confused hungry sad happy new late wrong correct hard easy long short weird stupid dumb silly crazy funny
    cute old young spelled spelt pronounced written secret private unknown different boring cool sick ill dead
    mean annoying home alone busy okay finished names maybe nothing something anything whatever pretty common
    unique rare important missing gone awesome amazing best""")
    + "$",
    re.IGNORECASE,
)
_NOT_A_PLACE = re.compile(
    any_of("""fear hope peace pain town school class bed home work question problem step number page chapter
    part level farmland countryside suburbs constant poverty denial another different small big rural college
    university high middle apartments? house city fractions decimals algebra geometry one two side front suburb""")
    + "$",
    re.IGNORECASE,
)
_TITLE = re.compile(r"(?:mr|mrs|ms|miss|dr|mx|sir)$", re.IGNORECASE)
_TAKES_THE = re.compile(r"the (?=(?:us|usa|u\.s|uk|uae|united|states|netherlands|philippines|bronx)\b)", re.IGNORECASE)
_PARTICLES = ("de", "da", "del", "van", "von", "bin", "al", "upon")


def _words(text: str, start: int, most: int) -> list[re.Match[str]]:
    words: list[re.Match[str]] = []
    while len(words) < most and (word := _WORD.match(text, start)):
        is_name_too = word[0] in ("Will", "An", "So", "Do") and not words
        if not is_name_too and (word[0].lower() in STOP_WORDS or _FUNCTION_WORD.match(word[0])):
            break
        # Someone who gives the first word a capital would give the rest of the name one.
        if words and words[0][0][0].isupper() and word[0][0].islower() and word[0] not in _PARTICLES:
            break
        words.append(word)
        start = word.end() + 1
        if text[word.end() : start] != " ":
            break
    return words


def name_at(text: str, start: int) -> Phrase | None:
    words = _words(text, start, 4)
    if not words or _NOT_A_NAME.match(words[0][0]):
        return None
    if words[0][0].islower():
        ends_clause = text[words[-1].end() :][:1] in ("", ",")
        is_full_name = len(words) == 2 and ends_clause and not _NOT_A_NAME.match(words[1][0])
        words = words[: 2 if is_full_name or _TITLE.match(words[0][0]) else 1]
    return Phrase(proper(text[start : words[-1].end()]), start, words[-1].end())


def evident_name_at(text: str, start: int) -> Phrase | None:
    """A name where nothing announces one, as in "my sister Maya"."""
    word = _WORD.match(text, start)
    if not word or word[0].endswith("'s"):
        return None
    if word[0].istitle() or _TITLE.match(word[0]):
        return name_at(text, start)
    return Phrase(proper(word[0]), start, word.end()) if re.fullmatch(FIRST_NAME, word[0]) else None


def place_at(text: str, start: int) -> Phrase | None:
    if article := _TAKES_THE.match(text, start):
        start = article.end()
    words = _words(text, start, 4)
    if not words or _NOT_A_PLACE.match(words[0][0]):
        return None
    return Phrase(text[start : words[-1].end()], start, words[-1].end())
