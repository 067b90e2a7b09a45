"""Cuts the learner's own words into clauses, spelled out in full, that remember where they came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from .lexicon import ADV, FAVORITE, FRIEND, GRAMMAR, PASTIME, RELATIVE, TEACHER, WORD, any_of

MAX_WORDS = 45
_TOKEN = re.compile(r"[,;()]|[^\s,;()!?\"“”*…。！\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]+")
_SHORT_FORMS = """im=i_am ive=i_have i'd=i_would i'll=i_will cant=can_not cannot=can_not wont=will_not theyre=they_are
    name's=name_is birthday's=birthday_is wanna=want_to gonna=going_to luv=love rly=really u=you ur=your &=and
    bday=birthday b-day=birthday fav=favorite fave=favorite pls=please plz=please hv=have hve=have hav=have
    wiv=with abt=about gud=good dnt=do_not"""
_SPELLED_OUT = {
    **{short: full.replace("_", " ") for short, full in (pair.split("=") for pair in _SHORT_FORMS.split())},
    **{f"{verb}nt": f"{verb} not" for verb in ("do", "does", "did", "is", "are", "was", "have", "would", "could")},
    **{f"{word}s": f"{word} is" for word in ("it", "that", "he", "she", "there")},
    **dict.fromkeys(("tmrw", "tmr", "tomorow", "tommorow", "tommorrow", "2moro"), "tomorrow"),
    **dict.fromkeys(("cuz", "coz", "cos", "bc", "becuase", "becuse"), "because"),
    "alot": "a lot",
    "anymore": "any more",
    "everyday": "every day",
}


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# A lone letter is also a name in algebra, so these count as words only between the right neighbours.
_BY_CONTEXT = [
    (_pattern(before + "$"), typed, _pattern(after), word)
    for before, typed, after, word in (
        (
            r"(?:\w\w(?<!\bis)(?<!\bof)(?<!\bby)(?<!\bfor)(?<!\bfind)(?<!\bthe)|\d) ",
            "n",
            r" (?!is\b|equals)(?:i\b|an? |\d+ [a-z]|[^\W\d]{2})",
            "and",
        ),
        (r"(?:\w\ws|\bthey|\bwe) ", "r", r" (?!is\b|and\b)[a-z]{2}", "are"),
        (r"\bi ", "m", " ", "am"),
        (r"\bi ", "ve", " ", "have"),
        (r"\bi ", "d", " ", "would"),
        (r"\bi ", "use", " to ", "used"),
        (r"\b(?:it|that|he|she) ", "s", " ", "is"),
        ("", "don", r" t\b", "do"),
        (r"\b(?:don|can) ", "t", r"\b", "not"),
    )
]
_STRETCHED = _pattern(r"(.)\1\1")
_OPENER = any_of("""hi hello hey hiya yo well so and but also actually oh ok okay yes yeah yep yup yea ya no nope nah um
    uh hmm lol lmao haha wow cool nice great sorry btw fyi tbh honestly anyway plus because since though although now
    then thanks sure ugh omg oops by_the_way to_be_honest just_so_you_know please_remember_that please_remember
    remember_that remember personally i_think_that i_think i_guess i_mean i_meant wait lately recently basically""")
_OPENERS = _pattern(rf"(?:{_OPENER}[ ,]*|, ?)*")
_JOINS = frozenset({",", "and", "but", "so", "because", "since", "although", "though", "plus", "also", "as"})
_BREAKS = frozenset({";", "(", ")", "-", "--", "–", "—"})
# After one of these, "I" goes on with the same thought instead of starting a new one.
_EMBEDS = _pattern(
    any_of("""when whenever if that what how where why who until unless than like think thought hope sure whether before
    after while once things? something anything everything all way maybe perhaps mean say time which am do can feel""")
    + "$"
)
_CONTENT = rf"(?!{GRAMMAR}|\w+ing (?:me|to)\b)[\w']+\b"
_NEW_SUBJECT = _pattern(
    rf"(?:my (?:{WORD} ){{1,5}}?|(?:(?!and |or ){WORD} ){{1,3}}?)(?:is|are|was|has|helps?|confuses?|do not|does not)\b"
    r"|(?:please|call me|he|she|we|they|you)\b|my name\b"
    # "and my mum shouts", "and everyone laughs at me"
    rf"|my (?:{_CONTENT} )?(?:{RELATIVE}|{FRIEND}|{TEACHER}|parents|family) (?:{_CONTENT} )?{ADV}"
    rf"(?!named|called|lessons|games){_CONTENT}(?<=s)(?<!'s) "
    rf"|(?:my |the )?(?:other )?(?:{_CONTENT} ){{1,3}}{ADV}(?:{_CONTENT} ){{1,2}}(?:at |to |with |about |of )?me\b"
)
_RUN_ON = _pattern(
    rf"my (?:name|birthday|{FAVORITE}(?: \w+)?) is\b|(?:it|he|she|they|that) (?:is|are|was|does)\b|call me\b"
    rf"|my (?:(?!{GRAMMAR})\w+ ){{1,3}}(?:is|are)\b"
)
# "Priya and I study together" has one subject.
_TOGETHER = _pattern(r"(?:\S+ ){1,6}together\b|(?:\S+ ){1,4}are study ")
_FINITE = _pattern(
    rf"{ADV}(?:greatly )?(?:(?:live|love|hate|prefer|enjoy|am|want|struggle|need|dislike|speak|moved) |would "
    rf"(?:rather|like to|love to) |do not |can not "
    rf"|have (?:an?|no|\d+|two) "
    r"|work (?:at|for|as|in|with) |go to \w+ (?:school|high|academy)|like (?!an? |the ))"
)
_ALSO_DOES = _pattern(rf"{ADV}(?:{PASTIME}|study|go to|have|like|eat|teach) ")
_ALSO_IS = _pattern(
    rf"{ADV}(?:in (?:year|yr|y\d|grade|\w+ grade)|from |(?:not )?(?:good|bad|terrible|great) at "
    rf"|\d\d(?: years|$| and| ,)|an? \w|(?:working|living) (?:at|in|for) )"
)
_ELIDED_SUBJECT = _pattern(r"(?:really |also )?(?:(?:love|hate|am) (?!is\b|you\b)|live in |suck at |struggle with )")


class _Token(NamedTuple):
    word: str
    start: int
    end: int


@dataclass(frozen=True)
class Clause:
    text: str
    message: str
    _tokens: list[_Token]
    _offsets: list[int]

    def quote(self, start: int, end: int) -> str:
        """The learner's exact words for a stretch of `text`."""
        first = max(bisect_right(self._offsets, start) - 1, 0)
        last = min(max(bisect_left(self._offsets, end) - 1, first), len(self._tokens) - 1)
        return self.message[self._tokens[first].start : self._tokens[last].end]


def clauses(message: str, start: int, end: int) -> Iterator[Clause]:
    for tokens in _split(list(_tokens(message, start, end))):
        while tokens and tokens[-1].word.lower() in _JOINS:
            tokens.pop()
        if not tokens or len(tokens) > MAX_WORDS:
            continue
        opener = _OPENERS.match(_spaced(tokens))
        tokens = tokens[len(opener[0].split()) if opener else 0 :]
        if tokens and _ELIDED_SUBJECT.match(_spaced(tokens)):
            tokens = _implied("i", tokens[0]) + tokens
        if tokens:
            yield clause_of(message, tokens)


def whole(statement: str) -> Clause | None:
    """The statement as one clause, however many it holds."""
    tokens = list(_tokens(statement, 0, len(statement)))
    return clause_of(statement, tokens) if 0 < len(tokens) <= MAX_WORDS else None


def clause_of(message: str, tokens: list[_Token]) -> Clause:
    pieces = [t.word if n == 0 or t.word == "," else f" {t.word}" for n, t in enumerate(tokens)]
    return Clause("".join(pieces), message, tokens, [0, *accumulate(map(len, pieces))][:-1])


def _tokens(message: str, start: int, end: int) -> Iterator[_Token]:
    for found in _TOKEN.finditer(message, start, end):
        typed = found[0].rstrip(".:")
        word = typed.replace("’", "'").lstrip("'‘")[:80]
        word = word if word.endswith("s'") else word.rstrip("'")
        key = word.lower()
        is_acronym = word.isupper() and key in ("bc", "u", "its")
        spelled = None if is_acronym else _SPELLED_OUT.get(key) or _SPELLED_OUT.get(key.replace("'", ""))
        spelled = spelled or _in_context(key, found) or _unstretched(key)
        for part in (spelled or ("i" if word == "I" else word)).split():
            yield _Token(part, found.start(), found.start() + len(typed))


def _in_context(key: str, found: re.Match[str]) -> str | None:
    message, start = found.string, found.start()
    for before, typed, after, word in _BY_CONTEXT:
        if key == typed and before.search(message, max(0, start - 8), start) and after.match(message, found.end()):
            return word
    return None


def _unstretched(key: str) -> str | None:
    """ "Loooove" is "love"."""
    plain = re.sub(r"(.)\1+", r"\1", key) if _STRETCHED.search(key) else ""
    return {"realy": "really"}.get(plain) or (plain if plain in ("love", "hate", "so", "like", "bad", "hard") else None)


def _spaced(tokens: list[_Token]) -> str:
    return " ".join(token.word for token in tokens)


def _implied(words: str, before: _Token) -> list[_Token]:
    return [_Token(word, before.start, before.start) for word in words.split()]


def _split(tokens: list[_Token]) -> Iterator[list[_Token]]:
    current: list[_Token] = []
    for n, token in enumerate(tokens):
        if token.word in _BREAKS:
            yield current
            current = []
            continue
        subject = _opens_clause(current[-MAX_WORDS:], tokens[n : n + 8]) if current else None
        if subject is not None:
            yield current
            current = _implied(subject, token)
        current.append(token)
    yield current


def _opens_clause(before: list[_Token], after: list[_Token]) -> str | None:
    """None if the clause goes on. Otherwise the words that the new one leaves out: "I'm 14 and [I] live here"."""
    last, word = before[-1].word.lower(), after[0].word.lower()
    if word == "i" and last == "and" and _TOGETHER.match(_spaced(after)):
        return None
    if word == "i":
        return None if _EMBEDS.match(last) and _spaced(before[-2:]).lower() not in ("i think", "i mean") else ""
    if last not in _JOINS:
        may_run_on = word in ("my", "it", "he", "she", "they", "that", "call") and not _EMBEDS.match(last)
        may_run_on = may_run_on and (word != "my" or not re.fullmatch(GRAMMAR, last) or last in ("too", "it", "them"))
        return "" if may_run_on and _RUN_ON.match(_spaced(after)) else None
    if last == "and" and len(before) > 1 and before[-2].word.lower() == "me" and _TOGETHER.match(_spaced(after)):
        return None
    if word in _JOINS or (word in ("only", "especially") and last == "but"):
        return None
    said, ahead = f" {_spaced(before).lower()}", _spaced(after)
    if " i " in said and last != "as" and not re.search(r" (?:when|if|who) ", said):
        if _FINITE.match(ahead) or (
            last in ("and", "but", ",")
            and not re.search(" to | not | can | am \\w+ing ", said)
            and _ALSO_DOES.match(ahead)
        ):
            return "i"
        if " i am " in said and _ALSO_IS.match(ahead):
            return "i am"
    # "Fractions and decimals are hard" has one subject, so a new clause needs a verb behind it.
    is_complete = last != "and" or re.search(r" (?:i|is|are|helps?|has) ", said)
    return "" if is_complete and last != "as" and _NEW_SUBJECT.match(ahead) else None
