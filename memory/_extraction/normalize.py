"""One spelling for each value, so that two ways of saying a thing compare as equal."""

import re
from collections.abc import Callable
from datetime import date, datetime

from .._base.calendar_words import NUMBER, ORDINAL, number
from ..errors import InvalidInput
from .dates import calendar_date

MAX_VALUE_LENGTH = 120
_ALIASES = {
    "San Francisco": "sf|san fran|frisco",
    "New York": "nyc|ny|new york city",
    "Los Angeles": "la",
    "Washington, DC": "dc|washington dc",
    "Philadelphia": "philly",
    "Las Vegas": "vegas",
    "New Orleans": "nola",
    "Atlanta": "atl",
    "California": "cali",
    "London": "ldn",
    "Birmingham": "brum",
    "Mumbai": "bombay",
    "Bengaluru": "bangalore",
    "Hong Kong": "hk",
    "Kuala Lumpur": "kl",
    "Mexico City": "cdmx",
    "United States": "us|usa|america|states|united states of america",
    "United Kingdom": "uk|britain|great britain",
    "United Arab Emirates": "uae",
    "New Zealand": "nz",
    "Netherlands": "holland",
}
_PLACES = {alias: place for place, aliases in _ALIASES.items() for alias in (*aliases.split("|"), place.lower())}
_COUNTRY_NAMES = """
united_states united_kingdom england scotland wales ireland northern_ireland canada mexico brazil
argentina chile colombia peru venezuela cuba jamaica france germany spain portugal italy greece netherlands belgium
switzerland austria poland ukraine russia romania hungary sweden norway denmark finland iceland turkey egypt morocco
nigeria ghana kenya ethiopia somalia south_africa uganda tanzania zimbabwe india pakistan bangladesh sri_lanka nepal
china japan korea south_korea taiwan vietnam thailand malaysia indonesia philippines australia new_zealand iran iraq
syria israel lebanon afghanistan saudi_arabia qatar united_arab_emirates czechia bulgaria serbia croatia ecuador
"""
_COUNTRIES = frozenset(name.replace("_", " ") for name in _COUNTRY_NAMES.split())
_PARTICLES = frozenset({"of", "the", "and", "de", "da", "del", "van", "von", "bin", "upon", "on", "in", "for"})
_HIGH_SCHOOL_YEARS = {"freshman": 9, "sophomore": 10, "junior": 11, "senior": 12}
_KINDS = {
    "dog": "puppy|pup|doggy|doggie|doggo",
    "cat": "kitten|kitty",
    "rabbit": "bunny",
    "mother": "mum|mom|mummy|mommy|mam|mama",
    "father": "dad|daddy|papa",
    "grandmother": "grandma|granny|gran|nan|nana",
    "grandfather": "grandpa|grandad|granddad",
    "brother": "bro",
    "sister": "sis",
    "aunt": "auntie",
    "child": "kid|children",
    "mouse": "mice",
    "friend": "bestie|bff",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split("|")}
_LIGHT_START = re.compile(
    r"^(?:to )?(?:(?:play|playing|eat|eating|do|doing|(?:listen|listening) to|(?:go|going)(?= \w+ing\b)) "
    r"(?!(?:with|in|on|at|out|outside|well|for|to)\b))?(?:(?:the|an?|some|my|their) )?",
    re.IGNORECASE,
)
_STYLE_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:to )?(?:see|seeing|have|having|get|getting|use|using|looking at|being given) ", ""),
        (r"\b(?:my|their|the|an?|some|to be|kept) ", ""),
        (r"\b(?:brief|briefer|quick|concise|shorter)\b", "short"),
        (r"\b(?:longer|lengthy)\b", "long"),
        (r"^(\w+) (short|long|simple|detailed|clear)$", r"\2 \1"),
        (r"\b(?:simple|simpler|easy|easier|plain) (?:words|language|english)\b", "plain words"),
        (r"\b(?:replies|responses|messages)\b", "answers"),
        (r"\bclues\b", "hints"),
        (
            r"^(?:(?:going|things|it|learning) )?(?:explained )?(?:step.by.step|one step at time)(?: explanations)?$",
            "step by step",
        ),
    )
]


def normalize_value(property: str, value: str, at: datetime) -> str:
    """Raises InvalidInput, with a reason that a learner can read, for a value that cannot be right."""
    value = " ".join(value.replace("’", "'").split()).strip(" .,!")
    if not value:
        raise InvalidInput("There was nothing there to remember.")
    if len(value) > MAX_VALUE_LENGTH:
        raise InvalidInput("That is too long to keep as one detail. Try saying it in a few words.")
    if property == "birthday":
        return _birthday(value, at.date())
    canonical = _BY_PROPERTY.get(property)
    return (canonical(value) if canonical else value) or value


def is_country(place: str) -> bool:
    return place.lower() in _COUNTRIES


def proper(name: str) -> str:
    """Capitals for a name typed without any. A name typed with some is left as its owner wrote it."""
    if name != name.lower():
        return name
    words = name.split()
    capitalised = (
        w if n and w in _PARTICLES else "-".join(map(str.capitalize, w.split("-"))) for n, w in enumerate(words)
    )
    return " ".join(capitalised)


def _birthday(value: str, today: date) -> str:
    year, month, day = calendar_date(re.sub(r"(?i)^on ", "", value))
    if year and date(year, month, day) > today:
        raise InvalidInput("That date has not happened yet, so it cannot be the day you were born.")
    return f"--{month:02}-{day:02}"


def _age(value: str) -> str:
    age = number(re.sub(r"(?i)[ -]?(?:(?:years?|yrs?|y/?o)(?:[ -]old)?|and a half)$", "", value))
    if age is None:
        raise InvalidInput("An age should be a number of years, like 14.")
    if not 0 < age <= 120:
        raise InvalidInput(f"{age} does not look like a real age.")
    return str(age)


def _grade(value: str) -> str:
    """A British "year 9" is not an American "grade 9", nor is "form 3" either, so each keeps its word."""
    value = value.lower()
    found = re.search(rf"(?<![^\W\d])(?:{ORDINAL}|{NUMBER})|\d+", value)
    level = number(found[0]) if found else _HIGH_SCHOOL_YEARS.get(value.removesuffix(" year"))
    unit = f"{value[: found.start()]} {value[found.end() :]}".strip(" -") if found else ""
    if level is None or not re.fullmatch(r"(?:(?:the|in|g|gr|grader?|y|yr|year|class|std|standard)\b\W*)*", unit):
        return value
    if not 1 <= level <= 13:
        raise InvalidInput(f"Schools do not have a grade or year {level}.")
    return f"year {level}" if re.search(r"\by", unit) else f"grade {level}"


def _place(value: str) -> str:
    key = re.sub(r"^the |[.,]", "", value.lower())
    return _PLACES.get(key) or proper(value)


def _name(value: str) -> str:
    if len(value) > 60 or not any(map(str.isalpha, value)):
        raise InvalidInput("That does not look like a name.")
    return proper(value)


def _kind(value: str) -> str:
    word = re.sub(r"^an? ", "", value.lower())
    if word.endswith("ies") and word[:-1] not in _KIND_OF and word not in ("budgies", "collies", "yorkies"):
        word = word[:-3] + "y"
    word = re.sub(r"(?<=sh)es$|(?<![siu])s$", "", word)
    return _KIND_OF.get(word, word)


def _thing(value: str) -> str:
    return re.sub(r"(?i)\bmaths\b|\bmathematics\b", "math", _LIGHT_START.sub("", value))


def _style(value: str) -> str:
    value = value.lower()
    for pattern, replacement in _STYLE_REWRITES:
        value = pattern.sub(replacement, value)
    return value


def _amount(value: str) -> str:
    value = re.sub(r"(?i)half an hour", "30 minutes", value)
    value = re.sub(r"(?i)^an hour", "1 hour", value)
    value = re.sub(rf"(?i)\b{NUMBER}", lambda found: str(number(found[0])), value)
    value = re.sub(r"(?i)(?<=\d) ?mins?\b", " minutes", value)
    return re.sub(r"(?i)\b(?:per|each|every) (?=day|night|week)", "a ", value)


_BY_PROPERTY: dict[str, Callable[[str], str]] = {
    "age": _age,
    "grade": _grade,
    "learning_style": _style,
    "time_available": _amount,
    "language": proper,
    **dict.fromkeys(("name", "nickname"), _name),
    **dict.fromkeys(("city", "country", "hometown"), _place),
    "teacher": lambda value: _thing(value.lower()),
    **dict.fromkeys(("pet", "relative", "friend", "study_partner"), _kind),
    **dict.fromkeys(("likes", "hobby", "skill", "deadline", "job", "access", "possession"), _thing),
}
