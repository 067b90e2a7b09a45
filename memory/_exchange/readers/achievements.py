"""Words one achievement in somebody else's credential, with its results, as a statement."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from ..._base.validation import shorten
from ...errors import InvalidInput
from ...schema import MAX_QUOTE_LENGTH, Category, Evidence, SourceType, Statement
from .json_values import Node, id_of, keyword_of, listed, moment_of, node_of, nodes, number_of, subject_in, text_of

_EARNED = ("Earned", "from")
_FAILED = ("Did not pass", "at")
_UNCLEAR = ("Has a result for", "from")
_UNFINISHED = {
    r"withdr[ae]wn?|withdrawal|dropped|w[fp]?": ("Withdrew from", "at"),
    r"enroll?ed|registered": ("Enrolled in", "at"),
    r"inprogress|ip|incomplete|notcompleted?": ("Has not finished", "at"),
    r"onhold": ("Has paused", "at"),
    r"provisional": ("Has a provisional result for", "from"),
}
_FAILURE = re.compile(
    r"f|fail(?:ed|ure|ing)?|(?:didnot|not|no)(?:yet)?(?:pass(?:ed)?|met|achieved|competent|credit)|unsatisfactory"
)
_SUCCESS = re.compile(r"completed?|pass(?:ed)?|achieved|awarded|earned")
_LETTERS = ("F", "E", *(letter + sign for letter in "DCBA" for sign in ("-", "", "+")))
_SCORE_TYPES = ("Percent", "RawScore", "ScaledScore", "RubricScore")
_NOT_A_MARK = re.compile(r"(?i)credit|hour|attendance|rank|percentile")
_MAX_SUMMARY = 300
_CONFIDENCE = 0.8
_VOCABULARY = "https://purl.imsglobal.org/spec/vc/ob/vocab"


class Outcome(NamedTuple):
    verb: str
    preposition: str
    summary: str
    score: float | None


class _Result(NamedTuple):
    value: str
    status: str
    description: Node


def outcome_of(subject: Node, achievement: Node) -> Outcome:
    descriptions = {id_of(each): each for each in nodes(achievement.get("resultDescription"))}
    levels = {
        id_of(level): text_of(level.get("name"), 60)
        for description in descriptions.values()
        for level in nodes(description.get("rubricCriterionLevel"))
    }
    results = []
    for entry in listed(subject.get("result")):
        given = entry if isinstance(entry, dict) else {"value": entry}
        value = text_of(given.get("value"), 60) or levels.get(id_of(given.get("achievedLevel")), "")
        description = descriptions.get(id_of(given.get("resultDescription")), {})
        results.append(_Result(value, text_of(given.get("status"), 60), description))

    marks = [result for result in results if result.value]
    parts = dict.fromkeys(_worded(mark, labelled=len(marks) > 1) for mark in marks)
    wording = _wording(results, marks)
    if wording == _UNCLEAR:
        parts |= dict.fromkeys(result.status for result in results if result.status)
    # Of several scores, none is known to stand for the whole.
    scores = [score for mark in marks if (score := _score(mark)) is not None]
    return Outcome(*wording, shorten(", ".join(parts), _MAX_SUMMARY), scores[0] if len(scores) == 1 else None)


def _wording(results: list[_Result], marks: list[_Result]) -> tuple[str, str]:
    statuses = [keyword_of(result.status) for result in results if result.status]
    if any(map(_FAILURE.fullmatch, statuses)):
        return _FAILED
    said = [*statuses, *(keyword_of(mark.value) for mark in marks)]
    for words, wording in _UNFINISHED.items():
        if any(re.fullmatch(words, each) for each in said):
            return wording
    if failures := sum(map(_falls_short, marks)):
        return _FAILED if failures == len(marks) and not statuses else _UNCLEAR
    # A grade of I is "incomplete" in some places and first class in others.
    return _EARNED if all(map(_SUCCESS.fullmatch, statuses)) and "i" not in said else _UNCLEAR


def _falls_short(mark: _Result) -> bool:
    required = text_of(mark.description.get("requiredValue"))
    if mark.value in _LETTERS and required in _LETTERS:
        return _LETTERS.index(mark.value) < _LETTERS.index(required)
    given, needed = number_of(mark.value.removesuffix("%")), number_of(required.removesuffix("%"))
    if given is not None and needed is not None:
        return given < needed
    return bool(_FAILURE.fullmatch(keyword_of(mark.value)))


def _is_percent(mark: _Result) -> bool:
    return mark.description.get("resultType") == "Percent" or mark.value.endswith("%")


def _worded(mark: _Result, *, labelled: bool) -> str:
    """A number means nothing without its name and scale; a lone grade speaks for itself."""
    value, numeric = mark.value, number_of(mark.value) is not None
    top = number_of(mark.description.get("valueMax"))
    if numeric and _is_percent(mark):
        value += "%"
    elif numeric and top:
        value += f" of {top:.10g}"
    label = text_of(mark.description.get("name"), 60) if labelled or numeric else ""
    return f"{label} {value}".strip()


def _score(mark: _Result) -> float | None:
    scale = mark.description
    if not (_is_percent(mark) or scale.get("resultType") in _SCORE_TYPES):
        return None
    given = number_of(mark.value.removesuffix("%"))
    low, top = (
        (0, 100) if _is_percent(mark) else (number_of(scale.get("valueMin", 0)), number_of(scale.get("valueMax")))
    )
    if given is None or low is None or top is None or _NOT_A_MARK.search(text_of(scale.get("name"))):
        return None
    return (given - low) / (top - low) if 0 <= low <= given <= top and low < top else None


def achievement_statement(credential: Node, subject: Node, achievement: Node, now: datetime) -> Statement:
    """Raises `InvalidInput` with the reason to skip it."""
    name = text_of(achievement.get("name"), 150) or text_of(credential.get("name"), 150)
    if not name:
        raise InvalidInput("An achievement has no name.")
    # A signature still holds when `result` is respelled as its IRI, and a failure would then pass for an award.
    if any(key.startswith(_VOCABULARY) for node in (subject, *nodes(subject.get("result"))) for key in node):
        raise InvalidInput("A credential spells standard fields as full IRIs, so its results cannot be read safely.")
    profile = node_of(credential.get("issuer"))
    issuer_id = id_of(profile or credential.get("issuer"))
    issuer = text_of(profile.get("name")) or text_of(issuer_id)
    self_issued = bool(issuer_id) and issuer_id == id_of(subject)
    awarded = moment_of(*(credential.get(field) for field in ("awardedDate", "validFrom", "issuanceDate")))
    outcome = outcome_of(subject, achievement)

    content = f'{outcome.verb} "{name}"'
    if self_issued:
        content += " (self-issued)"
    elif issuer:
        content += f" {outcome.preposition} {text_of(issuer, 100)}"
    descriptions = (
        achievement.get("description"),
        node_of(achievement.get("criteria")).get("narrative"),
        credential.get("description"),
    )
    quote = next(filter(None, (text_of(each, MAX_QUOTE_LENGTH) for each in descriptions)), name)
    source = SourceType.USER_DECLARED if self_issued else SourceType.ASSESSED
    return Statement(
        content=f"{content}: {outcome.summary}" if outcome.summary else content,
        category=Category.MASTERY,
        subject=subject_in(_topics(name, achievement)),
        source_type=source,
        confidence=_CONFIDENCE,
        evidence=(Evidence(quote=quote, at=awarded or now, source_type=source),),
        valid_from=awarded,
        issuer=issuer or None,
        metadata={} if outcome.score is None else {"score": outcome.score},
    )


def _topics(name: str, achievement: Node) -> Iterator[object]:
    yield name
    yield achievement.get("fieldOfStudy")
    yield from listed(achievement.get("tag"))
    yield from (alignment.get("targetName") for alignment in nodes(achievement.get("alignment")))
