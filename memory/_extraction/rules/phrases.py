"""Finds where a thing, a list of things or a name ends in a clause."""

import re
from typing import NamedTuple

from ..._base.words import STOP_WORDS
from ..normalize import proper
from .lexicon import ADVERB, FIRST_NAME, GAME, LESSON_THING, PREPOSITION, VERB, any_of

MAX_WORDS = 14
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


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_NEXT_THOUGHT = _pattern(
    r",? (?:because|(?<!to )do you|(?:it|they|that) (?:happens|helps?|makes?|keeps?|gives?|relax\w*|calms?|takes?)"
    r"|but(?! only (?:when|if)| especially)|so(?! much| many)|which|though|although|since|however"
    r"|what (?:kind|sort|type)|cause|cos|how (?:are|is) (?:you|your)|maybe|even|lol|haha\w*|as (?:it|they|i|a matter)"
    r"|and (?:in my \w+ time|it|that|then|now|so|all|stuff|such|everything|the like|this|not|yes)|(?:how|what) about"
    r"|(?<!when )(?<!if )(?<!how )(?<!that )(?<!where )(?:he|she|we)|not(?<!do not)(?<!am not)(?<!is not)"
    r"(?<!can not))\b"
)
_AFTERTHOUGHT = any_of("""too also a_lot so_much very_much actually now any_more as_well really tbh of_course
    the_best the_most best most more mostly please at_all either honestly for_sure personally lots a_ton a_bit
    a_little etc btw anyways? instead these_days nowadays obviously yet myself_too haha lol for_one by_far right
    to_death so_far again indeed here you yes ok tho usually thanks better dude bro lmao""")
_TRAILING = _pattern(rf"(?:,? (?:{_AFTERTHOUGHT}|(?<!by )(?<!for )(?<!it )(?<!out )myself|[:;=][\w)(]|xd)|,)$")
_PASSING = _pattern(r"\b(?:today|tonight|right now|at the moment|yesterday|tomorrow|last night|this|these|for now)\b")
_POINTS_ELSEWHERE = any_of("""it that this these those them him her his you your they he she we i what how where
    when why probably which who one both all_of all_that either neither some_of any there here so too as is are
    was and or but if not me myself mine yours more much such same a_few a_bit a_little a_lot$ do does did will
    would can has been with for of very no none because about at in on by from up out off then now well also
    just really""")
_VAGUE = _pattern(
    rf"(?:to )?(?:(?:{VERB}|\w+ing|hear|know|think|say|keep|solve|spell|understand)(?: {PREPOSITION})? "
    rf"(?=(?:it|that|them|those|so|one|there|both)\b))?"
    rf"{_POINTS_ELSEWHERE}|(?:the|an?|my|another) (?:\w+ )?{LESSON_THING}(?! [a-z]+s\b)"
    r"|(?:to )?(?:things?|stuff|x|y|my life|something|anything|everything|nothing|all|some|lots|most|to|the|an?"
    r"|my|do|doing|be|go|try|take|others?)$"
)
_UNFINISHED = _pattern(
    rf"\b(?:(?!around|over){PREPOSITION}|an?|the|my|and|or|is|are|i|am|when|that|very|of them|with them)$|\byour?\b|="
)
_SECOND_VERB = _pattern(r"\b(?:is|are|was|were|would|will|has|does)\b")
_SUBORDINATE = _pattern(r" (?:when|whenever|if|that|who|where|while|until|unless|before i|after i)\b")
_LIST_BREAK = _pattern(
    r",? (?:and |but )?(?:especially|particularly|specifically) |, (?:mostly |mainly |usually |and |or )?| "
    r"(?:and|or|as well as) "
)
_ONE_THING = _pattern(
    r"fish and chips|mac\w* and cheese|rock and roll|dungeons and dragons|black and white|salt and \w+|\br and b\b"
    r"|butter and jelly|track and field|arts and crafts|sweet and sour|trial and error|pride and prejudice"
    r"|design and technology|guns and roses"
)
_ACTION = _pattern(rf"to |\w{{2,}}ing\b|{VERB}")
_STANDS_ALONE = _pattern(rf"\w+(?:s|ing)$|{GAME}$")
_HAS_PREPOSITION = _pattern(rf" {PREPOSITION}")


class Phrase(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def uncapitalised(self) -> str:
        """The capital that opens a sentence does not belong in the middle of one."""
        return self.text if self.start or re.match(r"\w+ [A-Z]|\w[A-Z]", self.text) else self.text.lower()


def without_afterthoughts(text: str) -> str:
    while trailing := _TRAILING.search(text, max(0, len(text) - 16)):
        text = text[: trailing.start()]
    return text


def extent(text: str) -> str:
    """The start of `text`, up to where the learner goes on to something else."""
    if onward := _NEXT_THOUGHT.search(text):
        text = text[: onward.start()]
    return without_afterthoughts(text)


def is_lasting(text: str) -> bool:
    """Whether the words would still mean something to a reader who never saw the conversation."""
    if not text or text.count(" ") >= MAX_WORDS or len(text) > 110 or not any(map(str.isalpha, text)):
        return False
    main = _SUBORDINATE.split(text)[0]
    return not (_VAGUE.match(text) or _PASSING.search(text) or _UNFINISHED.search(text) or _SECOND_VERB.search(main))


def thing(found: re.Match[str], group: str = "x") -> Phrase | None:
    """The one thing that the group starts with."""
    text = extent(re.split(",| especially ", found[group])[0])
    start = found.start(group)
    return Phrase(text, start, start + len(text)) if is_lasting(text) else None


def things(found: re.Match[str], group: str = "x") -> list[Phrase]:
    """Each thing in the list that the group starts with."""
    text, offset = extent(found[group]), found.start(group)
    items: list[Phrase] = []
    spans = _items(text)
    if offset == 0 and spans[-1][1] < len(text):
        # In "hello miss, long walks are my thing" the subject is what stands next to the verb.
        spans = [(text.rfind(", ") + 2, len(text))]
    for start, end in spans:
        item = without_afterthoughts(text[start:end])
        if items:
            item = re.sub(r"(?i)^(?:also|even|sometimes|of course|mostly|mainly) ", "", item)
        end = start + len(without_afterthoughts(text[start:end]))
        if (
            items
            and items[0].text.startswith("to ")
            and re.match(VERB, item)
            and "ly " not in text[end - len(item) - 4 : start]
        ):
            item = f"to {item}"
        if is_lasting(item):
            items.append(Phrase(item, offset + start, offset + end))
        elif not items and not re.fullmatch(r"(?i)that|it|them", item):
            break
    return items


def _items(text: str) -> list[tuple[int, int]]:
    breaks = [*_LIST_BREAK.finditer(text)]
    joined = [found.span() for found in _ONE_THING.finditer(text)] if breaks else []
    spans: list[tuple[int, int]] = []
    start = 0
    for n, mark in enumerate(breaks):
        left = text[start : mark.start()]
        right = text[mark.end() : breaks[n + 1].start() if n + 1 < len(breaks) else len(text)]
        if mark[0] == ", ":
            is_closed = any(later[0] != ", " for later in breaks[n + 1 :])
            is_parallel = bool(re.match(r"\w+ing\b", right) and re.match(r"\w+ing\b", text))
            if right.count(" ") > (5 if is_parallel else 2) or not (
                is_parallel or is_closed or _STANDS_ALONE.match(without_afterthoughts(right))
            ):
                return [*spans, (start, mark.start())]
        elif any(a < mark.start() < b for a, b in joined) or not (
            "," in mark[0] or "ly" in mark[0] or spans or _are_apart(left, right)
        ):
            continue
        spans.append((start, mark.start()))
        start = mark.end()
    return [*spans, (start, len(text))]


def _are_apart(left: str, right: str) -> bool:
    """ "Chess and video games" are two things. "Ham and cheese sandwiches" and "time with Mum and Dad" are one."""
    if _SUBORDINATE.search(left) or re.search(r"\b(?:them|it)\b", right):
        return not _SUBORDINATE.search(left) and not _ACTION.match(left)
    if _ACTION.match(right):
        return True
    if _HAS_PREPOSITION.search(left):
        return False
    return " " not in right or " " in left or bool(_STANDS_ALONE.match(left))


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
