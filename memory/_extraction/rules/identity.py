"""Who the learner is: name, age, grade, birthday, home, school, work, languages and stated conditions."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from ..._base.calendar_words import NUMBER, ORDINAL
from ..._base.subjects import GENERAL
from ...schema import Category
from ..dates import CALENDAR_DATE
from ..note_wording import LEARNING_ENGLISH, note
from ..topics import subject_of
from .claims import Claim, Match, Rules, denied, each, group
from .lexicon import ADV, CONDITION, FIRST_NAME, HAS_CONDITION, I_AM, JOB, LANGUAGE, MODIFIERS, NOT, SCHOOL, I, any_of
from .phrases import Phrase, name_at, place_at, thing, things

RULES = Rules()
GRADE = rf"(?:(?:grade|year|yr|class) ?{NUMBER}|y\d\d?\b|(?:{ORDINAL}|\d\d?) grade)"
_ENDS = r"(?=$|,| (?:and|but|so|now|too|btw|lol|actually|today|this year|by the way|not|from|in|at)\b)"
_NATIONALITY = re.compile(
    rf"{LANGUAGE}|\w+(?:ican|ian|ish|ese)$|{any_of('muslim jewish hindu sikh catholic black white')}", re.I
)
_INSIDE_A_SCHOOL = re.compile(rf"(?i)\b{any_of('honou?rs ap advanced higher foundation top bottom set group table')}")


@RULES.on(rf"my (?:real |first |full )?name(?: is|s) {ADV}(?P<no>not )?", r"i am called ", r"(?:the )?name is ")
def _name(found: Match, at: datetime) -> Iterator[Claim]:
    if name := name_at(found.string, found.end()):
        yield Claim(note("name", name.text, at, denied=denied(found)), name.end)


@RULES.on(
    rf"(?:please |just |you can |(?:can|could) you (?:please )?|(?:everyone|people|(?:my )?friends|they) {ADV})?"
    r"(?P<no>do not )?calls? me ",
    rf"{I}(?P<no>do not )?(?:go by|(?:like|prefer|want) (?:to be|being) called) ",
    r"my nickname is ",
)
def _nickname(found: Match, at: datetime) -> Iterator[Claim]:
    if name := name_at(found.string, found.end()):
        yield Claim(note("nickname", name.text, at, denied=denied(found)), name.end)


@RULES.on(
    rf"{I_AM}(?:an? )?(?P<x>{NUMBER})[ -]?(?:(?:years?|yrs?)[ -](?:old|of age)|y/?o)\b",
    rf"(?:{I_AM}|{I}(?:have {ADV})?turned |my age is )(?P<x>{NUMBER})(?: years)?"
    rf"(?: and a half| turning {NUMBER})?(?:{_ENDS}(?! in (?:the|front))| last \w+)",
)
def _age(found: Match, at: datetime) -> Iterator[Claim]:
    if int((age := note("age", found["x"], at)).value or 0) > 3:
        yield Claim(age, found.end())


@RULES.on(
    # The clause must end there: "grade 5 piano" is no school year.
    rf"(?:{I_AM}(?P<no>not |no longer )?(?:in |an? )?|{I}(?:started|moved up to) )(?:the )?(?P<x>{GRADE})r?"
    rf"(?: student| any more)?{_ENDS}(?! in (?!school|the))",
    rf"{I_AM}in (?P<x>{ORDINAL})(?: now)?$",
    rf"{I_AM}an? (?:high school )?(?P<x>freshman|sophomore)(?: in high school| now)?$",
)
def _grade(found: Match, at: datetime) -> Iterator[Claim]:
    yield Claim(note("grade", found["x"], at, denied=denied(found)), found.end())
    if found.string.startswith(" at ", found.end()) and (school := place_at(found.string, found.end() + 4)):
        yield Claim(note("school", school.text, at), school.end, item=school[1:])


@RULES.on(
    rf"(?:my (?:birthday|date of birth) is|i was born) {ADV}(?:on )?(?P<x>{CALENDAR_DATE})",
    r"(?:my birthday is|it is my birthday) (?P<soon>today|tomorrow)\b",
)
def _birthday(found: Match, at: datetime) -> Iterator[Claim]:
    soon = at.date() + timedelta(group(found, "soon").lower() == "tomorrow")
    yield Claim(note("birthday", group(found, "x") or f"--{soon:%m-%d}", at), found.end())


def _town_at(text: str, start: int) -> Phrase | None:
    """One also moves to honors math, or to the top set."""
    if not (place := place_at(text, start)):
        return None
    is_schoolwork = _INSIDE_A_SCHOOL.match(place.text) or subject_of(place.text, Category.GOAL) != GENERAL
    return None if is_schoolwork and place.text != "Reading" else place


@RULES.on(
    rf"(?:{I}|we {ADV}|my family (?:and i )?)(?P<no>{NOT})?lives? in ",
    rf"(?:{I}|we {ADV}|my family )(?:have {ADV})?(?:moved|relocated) (?:back |here |house )?"
    rf"(?:from (?:\w+ ){{1,3}})?to (?!.*\b{SCHOOL})",
    rf"{I_AM}(?:living|based) in ",
)
def _home(found: Match, at: datetime) -> Iterator[Claim]:
    if not (place := _town_at(found.string, found.end())):
        return
    yield Claim(note("city", place.text, at, denied=denied(found)), place.end)
    job = re.compile(r" for (?:my|a) (?:new )?job (?:at|with) ", re.I).match(found.string, place.end)
    if job and (employer := place_at(found.string, job.end())):
        yield Claim(note("employer", employer.text, at), employer.end, job.start() + 5, employer[1:])


@RULES.on(rf"(?:{I_AM}(?:originally )?from|{I}(?:originally )?come from|my home ?town is|i grew up in) ")
def _hometown(found: Match, at: datetime) -> Iterator[Claim]:
    if place := place_at(found.string, found.end()):
        yield Claim(note("origin", place.text, at), place.end)


@RULES.on(
    rf"{I}(?P<no>{NOT})?(?:go to|attend|study at) (?P<x>.*\b{SCHOOL}.*)",
    rf"{I}(?:have {ADV})?(?:moved|switched|transferred) to (?P<x>\w+ (?:\w+ )?{SCHOOL}.*)",
    rf"my school is (?:called |(?=.*\b{SCHOOL}))(?P<x>.+)",
)
def _school(found: Match, at: datetime) -> Iterator[Claim]:
    if (school := thing(found)) and not re.search(r"(?i)^school\b| (?:after|when|next|soon)\b", school.text):
        yield Claim(note("school", school.text, at, denied=denied(found)), school.end)


@RULES.on(
    rf"(?:{I}(?P<no>{NOT})?work|{I_AM}working|{I}(?:have|got|have got|started) a (?:\S+ )?job|{I}started working) "
    r"(?:(?:part|full).time |weekends )?(?:at|for|(?P<as>as)) "
    r"(?!\d|(?:an? |the )?(?:hour|while|night|living|home|my own)\b)(?P<x>.+)",
    rf"{I_AM}(?P<no>not |no longer )?(?P<as>)(?P<x>an? (?!(?:good|bad|great|terrible|slow|awful|aspiring|future) )"
    rf"{MODIFIERS}(?!artist|writer|musician|cook|baker|actor){JOB}(?: (?:at|for) .+|$|(?=,| and| but| now)))",
)
def _work(found: Match, at: datetime) -> Iterator[Claim]:
    """Reads "a cook at Luigi's in Leeds" from left to right."""
    if not (work := thing(found)):
        return
    label, start = "employer" if found["as"] is None else "job", work.start
    for joint in re.compile(r" (at|for|as|in) |$").finditer(found.string, work.start, work.end):
        words = found.string[start : joint.start()]
        if label != "city" or (_town_at(found.string, start) and not denied(found)):
            item = None if start == work.start else (start, joint.start())
            yield Claim(note(label, words, at, denied=denied(found)), work.end, item=item)
        label, start = {"as": "job", "in": "city"}.get(joint[1], "employer"), joint.end()


@RULES.on(r"english is (?:not my (?:first|native|main)|my (?:second|third|2nd|3rd)) language")
def _learning_english(found: Match, at: datetime) -> Iterator[Claim]:
    yield Claim(LEARNING_ENGLISH, found.end())


@RULES.on(
    rf"(?:{I}|we )(?:(?P<no>{NOT}|can not )|can {ADV})?(?:know how to )?speak (?:fluent )?"
    rf"(?P<x>{LANGUAGE}(?:(?:,| and|, and) {LANGUAGE})*)(?: at home| fluently)?(?! (?:very )?well)",
    rf"(?:{I_AM}fluent in|my (?:first|native|home) language is) (?P<x>{LANGUAGE}(?:(?:,| and|, and) {LANGUAGE})*)",
    rf"(?P<x>{LANGUAGE}) is my (?:first|second|native) language",
)
def _language(found: Match, at: datetime) -> Iterator[Claim]:
    return each(found, things(found), lambda words: note("language", words, at, denied=denied(found)))


@RULES.on(
    rf"(?:{I}(?P<no>{NOT})?(?:have(?: got)?|suffer from)|i (?:was|am|have been|got) {ADV}diagnosed with) "
    rf"(?P<x>(?:(?:mild|severe|bad|social|type \w+) )?{CONDITION}(?:(?:,| and|, and) {CONDITION})*)",
    rf"{I_AM}(?P<no>not )?(?:an? )?(?P<x>{HAS_CONDITION}|allergic to (?!it\b|th|you)\w+)",
)
def _condition(found: Match, at: datetime) -> Iterator[Claim]:
    return each(found, things(found), lambda words: note("condition", words, at, denied=denied(found)))


@RULES.on(rf"i am (?P<x>[^\W\d][\w'-]+(?: (?-i:[A-Z])[\w'-]+)?){_ENDS}")
def _introduction(found: Match, at: datetime) -> Iterator[Claim]:
    """ "I'm Zoë" gives a name and "I'm stuck" does not, so the word itself has to look like one."""
    word = found["x"].split()[0]
    is_familiar = (
        re.fullmatch(FIRST_NAME, word, re.IGNORECASE) or not word.isascii() or re.search(r"[^ae](?:[lnrs]a|ia)$", word)
    )
    is_capitalised = (
        word.istitle() and not re.search(r"(?:ed|ing|less|ful|ous)$", word) and not _NATIONALITY.match(word)
    )
    if (is_familiar or is_capitalised) and (name := name_at(found.string, found.start("x"))):
        yield Claim(note("name", name.text, at), name.end)
        if found.string.startswith(" from ", name.end) and (place := place_at(found.string, name.end + 6)):
            yield Claim(note("origin", place.text, at), place.end, item=place[1:])
