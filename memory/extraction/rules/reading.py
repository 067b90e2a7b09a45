"""Runs the rules over a message and turns what they find into candidates."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from memory.errors import InvalidInput
from memory.extraction.candidate import Candidate, Dropped, Extraction, Message
from memory.extraction.dates import number
from memory.extraction.normalize import normalize_value
from memory.extraction.rules import identity, learning, people, plans
from memory.extraction.rules.claims import Claim
from memory.extraction.rules.clauses import Clause, clauses
from memory.extraction.rules.phrases import extent
from memory.extraction.topics import subject_of
from memory.extraction.voice import is_exercise, own_spans
from memory.properties import Property
from memory.schema import Cause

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
            answer = re.sub(r"(?i)^(?:it is|i am in|i am|in|probably|probs) ", "", clause.text)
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
