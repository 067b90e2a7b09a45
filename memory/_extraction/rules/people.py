"""Pets, family, friends, teachers and study partners."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ..._base.calendar_words import NUMBER
from ..normalize import normalize_value
from ..note_wording import about, being_note, partner_note, with_article
from .claims import Claim, Match, Rules, denied, group
from .lexicon import (
    ADV,
    ADVERB,
    ANIMAL,
    BREED,
    COLOR,
    FRIEND,
    GRAMMAR,
    NOT,
    PREPOSITION,
    RELATIVE,
    SCHOOL_SUBJECT,
    TEACHER,
    I,
    any_of,
)
from .phrases import Phrase, evident_name_at, name_at

RULES = Rules()
_DESCRIPTION = any_of("""little big older younger elder baby twin half step pet new old small large tiny young
    rescue cute adorable beautiful lovely wonderful fluffy beloved spoiled ginger teenage oldest youngest eldest
    grown sweet indoor tropical""")
_KIND = rf"(?:study (?:partner|buddy)\b|(?:{SCHOOL_SUBJECT} )?{TEACHER}|{RELATIVE}|{FRIEND}|{BREED}|{ANIMAL})"
# "My dog food" and "a fish tank" are not about an animal.
_NOT_THE_HEAD = (
    r"(?![ -](?:food|tank|bowl|toys?|allergy|hair|sandwich|soup|nuggets|dinner|peeves?|fingers|store|shop|coat"
    r"|work|sitter"
    r"|report|in.law|and chips|costume|wings|curry|salad|code|homework|project|class|videos?|person|lover)\b)"
)
# Any word may describe an animal ("a sassy cat"), as long as it is not grammar.
_GRAMMAR = any_of("""an? the my your our no not any and or is are was to other second favou?rite toy stuffed hot
    fried you eat it he she we they i grilled roast own never been eaten seen many some several few couple lots?
    dream first last""")
_DESCRIBED_PET = (
    rf"(?!{_GRAMMAR}|{PREPOSITION}|{NUMBER}|{_KIND}|\w+(?:s|ing|ed) )[a-z]+(?= (?:\w+ )?(?:{BREED}|{ANIMAL}))"
)
_ANY_SPECIES = rf"(?!{GRAMMAR}|{ADVERB}|named?\b|called|food|peeve|sitter|store|shop|lol|\w+(?:s|ed|ing)\b)(?-i:[a-z]+)"
_BEING = (
    rf"(?P<count>(?:{NUMBER}|a few|a couple(?: of)?|several|many|some|lots of|a (?:lot|ton|bunch) of) )?"
    rf"(?P<about>(?:(?:{_DESCRIPTION}|{COLOR}(?: and {COLOR})?|{_DESCRIBED_PET}) ){{0,3}})(?P<kind>{_KIND})"
    rf"(?: (?P<species>dogs?|cats?|puppy|puppies|mix|(?<=\bpet ){_ANY_SPECIES})\b)?{_NOT_THE_HEAD}"
)
_NAMED = r",? (?:(?:who is |that is )?(?:named?|called)|whose name is|by the name of) "
_OWNS = r"(?:'s?| s)?"
_AN_ITEM = re.compile(rf"(?:(?:an?|this|the) )?(?:very |really )?{_BEING}", re.IGNORECASE)
_MENTION = re.compile(
    rf"(?<!not )\b(?:my|our) {_BEING}"
    rf"(?!(?<=s) (?:pet|house|farm|car|room|cat|dog|birthday)\b)",
    re.IGNORECASE,
)
_NAMING = re.compile(_NAMED, re.IGNORECASE)
_AND = re.compile(r",? and |, ", re.IGNORECASE)
_NO_LONGER = re.compile(
    r"(?i)\b(?:died|dead|passed|lost|late|(?<!work i )miss|was put|ran away|gave|sold|used to|future|someday|one day"
    r"|imaginary|grill|eat my|cook my|(?:get|want|have|buy) my (?:own|first))\b"
)
_PROPERTIES = [
    (re.compile(pattern, re.IGNORECASE), name)
    for pattern, name in (
        (r"study ", "study_partner"),
        (rf"(?:\w+ )?{TEACHER}", "teacher"),
        (RELATIVE, "relative"),
        (FRIEND, "friend"),
    )
]
_DETAIL = rf"is {ADV}(?:(?P<age>{NUMBER})(?: years? old|$|(?=,| and| now))|an? (?P<breed>(?:{COLOR} )?{BREED}))"
_A_DETAIL = re.compile(rf",? (?:who )?{_DETAIL}", re.IGNORECASE)
_FOLLOW_UP = re.compile(
    rf"(?:he|she|it) {_DETAIL}|(?:(?:his|her|its|it is) name is|(?:he|she|it) is (?:called|named)) ", re.IGNORECASE
)


def _property_of(kind: str) -> str:
    return next((name for pattern, name in _PROPERTIES if pattern.match(kind)), "pet")


def _is_plural(kind: str) -> bool:
    return bool(re.search(r"(?i)(?<!si)s$|children|mice", kind))


def _has(being: Match, name: Phrase | None, at: datetime, start: int = 0, *, sole: bool = False) -> Claim:
    kind = being["kind"].lower()
    property = _property_of(kind)
    noun = f"{'' if property == 'teacher' else being['about']}{kind} {being['species'] or ''}".lower().strip()
    count = "" if name and _is_plural(noun) else (being["count"] or "").lower()
    noun = re.sub(r"ies$", "y", noun).removesuffix("s") if name and _is_plural(noun) else noun
    made = being_note(property, count + noun, name.text if name else "", at)
    if re.fullmatch(BREED, kind):
        made = replace(made, value="cat" if re.match("siamese|tabb|maine|ragdoll", kind) else "dog")
    return Claim(replace(made, sole=sole or made.sole), name.end if name else being.end(), start)


def _detail(found: Match, owner: Claim, at: datetime) -> Iterator[Claim]:
    """An age or a breed needs a name to hang on, or it would be taken for the learner's own."""
    if not (entity := owner.note.entity):
        return
    who = f"{(owner.note.value or '').capitalize()} {entity.partition(':')[2]}"
    if found["age"]:
        age = normalize_value("age", found["age"], at)
        made = about("age", f"{who} is {age} year{'s' * (age != '1')} old", age)
        yield Claim(replace(made, entity=entity), found.end())
    elif owner.note.property == "pet":
        breed = found["breed"].lower()
        yield Claim(replace(about("breed", f"{who} is {with_article(breed)}", breed), entity=entity), found.end())


def follow_up(text: str, owner: Claim, at: datetime) -> list[Claim]:
    """ "His name is Max" or "she is 3", just after a pet or a person came up."""
    found, one = _FOLLOW_UP.match(text), re.fullmatch(r"Has (?:an?|one|1) (.+)", owner.note.content)
    if not found or not one:
        return []
    if found["age"] or found["breed"]:
        return list(_detail(found, owner, at))
    if owner.note.entity or not (name := name_at(text, found.end())):
        return []
    named = being_note(owner.note.property or "", one[1], name.text, at)
    return [Claim(replace(named, value=owner.note.value), name.end)]


def _names(being: Match, start: int) -> list[Phrase]:
    names = [name] if (name := name_at(being.string, start)) else []
    while names and _is_plural(being["kind"]) and (joined := _AND.match(being.string, names[-1].end)):
        if _AN_ITEM.match(being.string, joined.end()) or not (name := name_at(being.string, joined.end())):
            break
        names.append(name)
    return names


@RULES.on(rf"(?:my|our) {_BEING}(?:{_OWNS} names? (?:is|are)| (?:is|are) (?:called|named)) {ADV}")
def _is_called(found: Match, at: datetime) -> Iterator[Claim]:
    names = _names(found, found.end())
    for name in names:
        # "My other dog" does not reach here, and a friend is never the only one of their kind.
        sole = len(names) == 1 and not found["about"] and not re.match(r"(?i)friend|cousin|class|teach", found["kind"])
        yield _has(found, name, at, sole=sole)._replace(item=name[1:] if len(names) > 1 else None)


@RULES.on(
    rf"my (?:other|second) {_BEING}(?:{_OWNS} name is| is called| is named) ",
    rf"my {_BEING} is {ADV}(?=(?-i:[A-Z])|mrs? |ms |miss )",
)
def _is_named(found: Match, at: datetime) -> Iterator[Claim]:
    name = name_at(found.string, found.end())
    if name and not re.search(r"(?:ish|ese|ian|ican|French|German)$", name.text):
        yield _has(found, name, at)


_STUDY = r"(?:study|revise|do (?:my |our )?(?:homework|maths?|revision))"
_PARTNER = rf"(?P<my>my {_BEING} ?)?(?P<name>(?!{GRAMMAR})[^\W\d][\w'-]+ )?"
_TOGETHER = rf"{ADV}(?:(?P<no>{NOT})?{_STUDY} together|are study (?:partners|buddies))"


@RULES.on(
    rf"{I}(?P<no>{NOT})?{_STUDY} with (?P<my>my {_BEING} ?)?",
    rf"(?:me|i) and {_PARTNER}{_TOGETHER}",
    rf"{_PARTNER}and (?:i|me) {_TOGETHER}",
)
def _study_partner(found: Match, at: datetime) -> Iterator[Claim]:
    is_joint = "name" in found.groupdict()
    name = name_at(found.string[: found.end("name")], found.start("name")) if group(found, "name") else None
    name = name if is_joint else evident_name_at(found.string, found.end())
    if name or found["my"]:
        made = partner_note((found["my"] or "").strip(), name.text if name else "", at, denied=denied(found))
        yield Claim(made, max(name.end if name else 0, found.end()))


@RULES.on(rf"(?:{I}|we )(?:(?:{NOT}(?:have|own)|have not got) (?:any |an? )?|have (?:got )?no ){_BEING}")
def _has_none(found: Match, at: datetime) -> Iterator[Claim]:
    naming = _NAMING.match(found.string, found.end())
    claim = _has(found, name_at(found.string, naming.end()) if naming else None, at)
    if not found["count"] and claim.note.property != "friend":
        content = claim.note.content.replace("Has", "Does not have", 1)
        yield claim._replace(note=replace(claim.note, content=content, negated=True))


@RULES.on(
    rf"(?:{I}|we {ADV})(?:have {ADV}(?:got )?|got |own |adopted |rescued |keep (?:just )?)"
    rf"(?:another |about |like |myself |my (?=(?:\w+ )?{NUMBER}))?"
)
def _has_some(found: Match, at: datetime) -> Iterator[Claim]:
    return _listed(found.string, found.end(), at)


def _listed(text: str, position: int, at: datetime) -> Iterator[Claim]:
    is_first = True
    while being := _AN_ITEM.match(text, position):
        if re.match(r"(?i)(?:chicken|fish|duck)s?$", being[0]) or re.match(
            r" (?:for (?:dinner|lunch|tea)|left)", text[being.end() :]
        ):
            return
        naming = _NAMING.match(text, being.end())
        names = _names(being, naming.end()) if naming else []
        if not naming and (name := evident_name_at(text, being.end() + 1 + text.startswith(",", being.end()))):
            names = _names(being, name.start)
        claims = [_has(being, name, at) for name in names] or [_has(being, None, at)]
        for claim in claims:
            yield claim if is_first else claim._replace(item=(being.start(), claim.end))
            is_first = False
        position = claims[-1].end
        if detail := _A_DETAIL.match(text, position):
            yield from _detail(detail, claims[-1], at)
        if not (joined := _AND.match(text, position)):
            return
        position = joined.end()


def mentions(text: str, at: datetime) -> Iterator[Claim]:
    """To speak of "my dog" is to say that there is one. A person who comes up in passing is their own business."""
    for being in () if _NO_LONGER.search(text) else _MENTION.finditer(text):
        naming = _NAMING.match(text, being.end())
        name = name_at(text, naming.end()) if naming else evident_name_at(text, being.end() + 1)
        claim = _has(being, name, at, being.start())
        if claim.note.property == "pet" and (name or claim.note.value not in ("pet", "chicken", "python")):
            yield claim
            if detail := _A_DETAIL.match(text, claim.end):
                yield from (made._replace(start=being.start()) for made in _detail(detail, claim, at))
