"""Reads a stored statement back into its property and value, by saying it as the learner would have."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memory.extraction.candidate import Candidate
from memory.extraction.notes import FORMS, LEARNING_ENGLISH, note, way_note
from memory.extraction.rules.clauses import Clause, whole
from memory.extraction.rules.lexicon import ADV, ANIMAL, FRIEND, RELATIVE, TEACHER
from memory.extraction.rules.phrases import without_afterthoughts
from memory.extraction.rules.reading import read, registered_note
from memory.extraction.topics import subject_of
from memory.extraction.ways import WAYS
from memory.properties import Property
from memory.words import same_words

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
