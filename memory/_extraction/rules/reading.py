"""Runs the rules over a message, or over a stored statement said as the learner would have said it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ..._base.calendar_words import number
from ..._base.words import same_words
from ...errors import InvalidInput
from ...properties import Property
from ...schema import Cause
from ..candidate import Candidate, Dropped, Extraction, Message
from ..normalize import normalize_value
from ..note_wording import FORMS, LEARNING_ENGLISH, note, way_note
from ..own_voice import is_exercise, own_spans
from ..topics import subject_of
from ..ways_of_learning import WAYS
from . import identity, learning, people, plans
from .claims import Claim
from .clauses import Clause, clauses, whole
from .lexicon import ADV, ANIMAL, FRIEND, RELATIVE, TEACHER
from .phrases import extent, without_afterthoughts

# Narrow frames come before broad ones: "I like to be called Sam" is not a taste.
_RULES = (identity.RULES, plans.RULES, people.RULES, learning.RULES)
_TAKES_IT_BACK = re.compile(r"\b(?:not|never|maybe|but)\b", re.IGNORECASE)
_PEOPLE = ("pet", "relative", "friend", "teacher", "study_partner")
# A short answer finishes the sentence that its question began.
_BEGUN_BY = {
    r"(?:what|which) (?P<unit>grade|year) (?:are you|you're|you are) in": "i am in {unit}",
    r"what(?:'s| is) your (?:first )?name|what (?:should|shall|can|do) i call you": "my name is",
    r"how old are you": "i am",
    r"when(?:'s| is) your birthday": "my birthday is",
    r"where do you live": "i live in",
    r"what(?:'s| is) your (?P<unit>favou?rite \w+)": "my {unit} is",
    r"(?:what|which)(?: \w+)? do you (?:struggle with|find (?:the )?(?:hard|tricki))": "i struggle with",
}
_NO_ANSWER = re.compile(r"(?i)\b(?:idk|dunno|not|nothing|why|secret|guess|whatever|none|everything|skip|pass|hint)\b")
_LONGEST_ANSWER = 5
MAX_LENGTH = 200
_SUBJECT = re.compile(r"(?:the )?(?:learner|student|user)(?P<owns>['’]s)? ", re.IGNORECASE)
_OWNED = re.compile(
    rf"(?:name|nickname|birthday|age|school|home ?town|favou?rite|goal|hobby|hobbies|internet|wi-?fi|connection"
    rf"|best friend|study partner|{ANIMAL}|{RELATIVE}|{FRIEND}|(?:\w+ )?{TEACHER}(?= \w+ is))\b",
    re.IGNORECASE,
)
_VERB = re.compile(rf"(?P<adverbs>{ADV}(?:no longer |never )?)(?P<verb>\w+)", re.IGNORECASE)
_IRREGULAR = {"is": "am", "has": "have", "does": "do", "goes": "go", "was": "was", "focuses": "focus"}
_FIRST_PERSON = {"they are": "i am", "they were": "i was", "they": "i", "them": "me", "their": "my", "theirs": "mine"}


def extract_by_rules(message: Message) -> Extraction:
    """What the learner says about themself. The patterns of registered properties are tried first."""
    extra, at = [known for known in message.properties if known.patterns], message.at
    found: list[Candidate] = []
    dropped: list[Dropped] = []
    last: Claim | None = None
    for start, end in () if is_exercise(message.asked) else own_spans(message.text):
        for clause in clauses(message.text, start, end):
            try:
                claims = list(_users_claims(clause, extra, at))
                if not claims and last and (claims := people.follow_up(clause.text, last, at)):
                    if claims[0].note.property == last.note.property:
                        found.pop()  # "I have a dog. His name is Max" is one dog.
                else:
                    claims, last = claims or read(clause, at), None
                found += _candidates(clause, claims)
            except InvalidInput as error:
                dropped.append(Dropped(Cause.INVALID, str(error)))
                claims, last = [], None
            last = claims[-1] if claims and claims[-1].note.property in _PEOPLE else last
    if not found and not dropped and message.asked and len(message.text.split()) <= _LONGEST_ANSWER:
        with suppress(InvalidInput):  # "300" is a joke, and no reason to tell them so
            found = _as_an_answer(message)
    return Extraction(_distinct(found), list(dict.fromkeys(dropped)))


def read(clause: Clause, at: datetime) -> list[Claim]:
    # Many frames must end the clause, so one that runs on into other talk gets a second try without it.
    shorter = extent(clause.text)
    texts = dict.fromkeys((clause.text, clause.text if _TAKES_IT_BACK.search(clause.text, len(shorter)) else shorter))
    claims = next(filter(None, (rules.read(text, at) for text in texts for rules in _RULES)), [])
    covered = max((claim.end for claim in claims if claim.note.property in _PEOPLE), default=0)
    return claims + [claim for claim in people.mentions(clause.text, at) if claim.start >= covered]


def _as_an_answer(message: Message) -> list[Candidate]:
    clause = next(clauses(message.text, 0, len(message.text)), None)
    if clause is None or _NO_ANSWER.search(message.text) or is_exercise(message.asked):
        return []
    asked = message.asked.lower().replace("’", "'")
    for question, start in _BEGUN_BY.items():
        if found := re.search(rf"(?:{question})[^.?!]{{0,30}}\?\W*$", asked):
            answer = re.sub(r"(?i)^(?:it is|i am in|i am|in|prob(?:s|ably)?|maybe|mostly) ", "", clause.text)
            if start.startswith("i am in"):
                is_whole = re.match(identity.GRADE, answer, re.IGNORECASE)
                start, answer = ("i am in", answer) if is_whole else (start, str(number(answer.split()[0])))
            whole = replace(clause, text=f"{start.format(**found.groupdict())} {answer}")
            return [replace(claim.note, quote=message.text.strip()) for claim in read(whole, message.at)]
    return []


def _users_claims(clause: Clause, extra: Sequence[Property], at: datetime) -> Iterator[Claim]:
    for known in extra:
        # A pattern may be written for "I'm" or for "I am".
        texts = (clause.quote(0, len(clause.text)), clause.text)
        matches = (re.search(pattern, text, re.IGNORECASE) for pattern in known.patterns for text in texts)
        found = next((match for match in matches if match and match["value"]), None)
        if found and not re.search(
            r"(?i)\b(?:not|never|no longer)\b|n['’]?t\b(?<!\wnt)", found.string[: found.start()]
        ):
            yield Claim(registered_note(known, found["value"].strip(), at), len(clause.text))


def registered_note(known: Property, value: str, at: datetime) -> Candidate:
    content = (known.wording or "").replace("{value}", value)
    return Candidate(content, known.category, property=known.name, value=normalize_value(known.name, value, at))


def _candidates(clause: Clause, claims: list[Claim]) -> list[Candidate]:
    """Evidence is shown wherever its memory is, so in a list of several subjects each item quotes only itself."""
    mixed = len({subject_of(claim.note.content, claim.note.category) for claim in claims}) > 1
    spans = (claim.item if mixed and claim.item else (claim.start, claim.end) for claim in claims)
    return [replace(claim.note, quote=clause.quote(*span)) for claim, span in zip(claims, spans, strict=True)]


def _distinct(found: list[Candidate]) -> list[Candidate]:
    named = {(one.property, one.value) for one in found if one.entity}
    first: dict[object, Candidate] = {}
    for one in found:
        if one.entity or one.negated or (one.property, one.value) not in named:
            first.setdefault(
                (one.entity, one.property, (one.value or one.content).casefold(), one.negated, one.due), one
            )
    return list(first.values())


_FIRST_PERSON |= {"themself": "myself", "when tutors": "when you", "if tutors": "if you"}
_THIRD_PERSON = re.compile(rf"\b(?:{'|'.join(_FIRST_PERSON)})\b")
_AS_A_HOBBY = re.compile(r"Enjoys (.+) as a hobby", re.IGNORECASE)
_FIXED = {found.content: found for found in (LEARNING_ENGLISH, *(way_note(way, wanted=True) for way in WAYS))}
_QUALIFIED = re.compile(r"[;()?]| - |[.!] \w")
_HEDGE = re.compile(r"\b(?:sometimes|occasionally|kinda|kind of|sort of|only|usually|often|mostly)\b", re.IGNORECASE)


def interpret(content: str, at: datetime, extra: Iterable[Property] = ()) -> Candidate | None:
    """None unless one claim covers the whole statement. Raises InvalidInput for a value that cannot be right."""
    statement = " ".join(content.split()).rstrip(".!")
    if (
        not statement
        or len(statement) > MAX_LENGTH
        or _QUALIFIED.search(re.sub(r"\b(?:Mrs?|Ms|Dr|St)\.", "", statement))
    ):
        return None
    if not (clause := whole(_as_first_person(statement))):
        return None
    found = _FIXED.get(statement) or _registered(statement, clause, extra, at) or _covering(clause, statement, at)
    found = found or _by_its_wording(statement, at)
    return found and replace(found, content=content, quote=content, subject=subject_of(found.content, found.category))


def _by_its_wording(statement: str, at: datetime) -> Candidate | None:
    """For the wordings that only the tagger gives."""
    for label in ("gone_off", "inability", "aim", "internet"):
        start = FORMS[label].wording.removesuffix("{}")
        if statement.startswith(start) and not re.search(r",| (?:but|because|and|when) ", statement):
            return note(label, statement.removeprefix(start), at)
    return None


def _covering(clause: Clause, statement: str, at: datetime) -> Candidate | None:
    length = len(without_afterthoughts(clause.text))
    claims = read(clause, at)
    if any(claim.item for claim in claims):
        return None
    claim = next((claim for claim in claims if claim.start == 0 and claim.end >= length), None)
    if claim and same_words(claim.note.content) != same_words(statement):
        # The rules skip hedges and afterthoughts that a stored statement means.
        lost = {hedge.lower() for hedge in _HEDGE.findall(statement)} - set(claim.note.content.lower().split())
        if lost or re.search(r"(?i)a bit|a little|better|more(?<!any more)", clause.text[claim.end :]):
            return None
    return claim.note if claim else None


def _registered(statement: str, clause: Clause, extra: Iterable[Property], at: datetime) -> Candidate | None:
    for known in extra:
        before, _, after = (known.wording or "").partition("{value}")
        patterns = [(f"{re.escape(before)}(?P<value>[^,]+){re.escape(after)}", statement)] if known.wording else []
        for pattern, text in [*patterns, *((pattern, clause.text) for pattern in known.patterns)]:
            found = re.fullmatch(pattern, text, re.IGNORECASE)
            if found and found["value"] and not re.search(r"(?i) (?:but|because|and) ", found["value"]):
                return registered_note(known, found["value"], at)
    return None


def _as_first_person(statement: str) -> str:
    if re.match(r"(?i)(?:i|i['’]?m|i['’]ve|my)\b", statement):
        return statement
    if subject := _SUBJECT.match(statement):
        statement = ("their " if subject["owns"] else "") + statement[subject.end() :]
    statement = _THIRD_PERSON.sub(lambda found: _FIRST_PERSON[found[0]], re.sub("^Their", "their", statement))
    if hobby := _AS_A_HOBBY.fullmatch(statement):
        return f"my hobby is {hobby[1]}"
    found = _VERB.match(statement)
    if not found or statement.startswith("my "):
        return statement
    verb = found["verb"].lower()
    if _OWNED.match(statement) and re.search(r" (?:is|are) ", statement) and verb != "is":
        return f"my {statement[0].lower()}{statement[1:]}"
    if verb in ("use", "keep", "please", "call") or re.match(
        r" (?:\w+ ){0,2}(?:is|are|helps?) (?:hard|easy|me)\b", statement[found.end() :]
    ):
        return statement
    base = _IRREGULAR.get(verb) or re.sub(r"(?<=[^aeiou])ies$", "y", verb)
    base = (
        base
        if base != verb or verb in _IRREGULAR
        else re.sub(r"(?:(?<=sh)|(?<=ch)|(?<=ss)|(?<=x))es$|(?<!s)s$", "", verb)
    )
    return f"i {found['adverbs'].lower()}{base}{statement[found.end() :]}"
