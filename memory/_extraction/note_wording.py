"""How a note is worded. The tagger and the rules find the words, and name a label from training/LABELS.md."""

import re
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from .._base.calendar_words import MONTHS
from ..properties import PropertyRegistry
from ..schema import Category
from .candidate import Candidate
from .dates import resolve, spell
from .normalize import is_country, normalize_value, proper
from .spelling import respelled
from .ways_of_learning import WAYS


class Form(NamedTuple):
    property: str
    wording: str
    denial: str = ""
    """The wording of its opposite."""
    negated: bool = False


FORMS = {
    "name": Form("name", "Name is {}", "Name is not {}"),
    "nickname": Form("nickname", "Likes to be called {}", "Does not like to be called {}"),
    "age": Form("age", "Is {} years old"),
    "grade": Form("grade", "Is in {}", "Is not in {}"),
    "birthday": Form("birthday", "Birthday is {}"),
    "school": Form("school", "Goes to {}", "Does not go to {}"),
    "course": Form("studies", "Takes {}"),
    "city": Form("city", "Lives in {}", "Does not live in {}"),
    "origin": Form("hometown", "Is from {}"),
    "language": Form("language", "Speaks {}", "Does not speak {}"),
    "job": Form("job", "Works as {}", "Does not work as {}"),
    "employer": Form("employer", "Works at {}", "Does not work at {}"),
    "like": Form("likes", "Likes {}", "Dislikes {}"),
    "dislike": Form("likes", "Dislikes {}", negated=True),
    "gone_off": Form("likes", "No longer likes {}", negated=True),
    "hobby": Form("hobby", "{}", "Does not {} any more"),
    "style": Form("learning_style", "Learns best with {}", "Does not learn well with {}"),
    "struggle": Form("skill", "Struggles with {}", "Does not struggle with {}", negated=True),
    "slip": Form("skill", "Tends to {}", negated=True),
    "inability": Form("skill", "Struggles to {}", negated=True),
    "strength": Form("skill", "Is good at {}"),
    "ease": Form("skill", "Finds {} easy"),
    "ability": Form("skill", "Can {}"),
    "goal": Form("goal", "Wants to {}", "Does not want to {}"),
    "aim": Form("goal", "Is aiming for {}"),
    "time": Form("time_available", "Only has {}"),
    "schedule": Form("study_time", "Studies {}"),
    "device": Form("access", "Studies using {}"),
    "internet": Form("access", "Has limited {}", negated=True),
    "lacks": Form("access", "Does not have {}", "Has {}", negated=True),
    "duty": Form("busy", "{}"),
    "trait": Form("trait", "Is {}"),
    "support": Form("access", "Gets {}"),
    "condition": Form("condition", "Has {}", "Does not have {}"),
}
LEARNING_ENGLISH = Candidate(
    "English is not their first language", Category.CONSTRAINT, property="language", value="English As A Learner"
)
_BUILT_IN = PropertyRegistry()
_AS_NORMALIZED = ("name", "nickname", "age", "grade", "city", "origin", "language", "birthday")
_THIRD_PERSON = {"i am": "they are", "im": "they are", "i'm": "they are", "i was": "they were", "i": "they"}
_THIRD_PERSON |= {"me": "them", "my": "their", "mine": "theirs", "myself": "themself", "our": "their"}
_FIRST_PERSON = re.compile(rf"\b(?:{'|'.join(_THIRD_PERSON)})\b(?![-'])")
_IRREGULAR = {"have": "has", "am": "is", "be": "is", "can": "can"}
_AS_NOUN = {"dyslexic": "dyslexia", "dyspraxic": "dyspraxia", "autistic": "autism", "diabetic": "diabetes"}
_NEEDS_NO_ARTICLE = re.compile(
    r"(?i)^(?:an?|the|their|any|some|two|three|four|five|six|one|several|many|lots|\d+|\w+['’]s) "
    r"|(?:[^siu]s|work|wi-?fi|internet|data|paper|access|fish|mice|children)$"
)
# Anything else is the name of an exam: "the SAT".
_AN_EVENT = (
    r"(?i)(?:test|quiz|exam|essay|final|midterm|mock|paper|draft|story|speech|match|work|report|project|recital|ment"
    r"|tion|view|line|bee|fair|assignment|poem|resit|retake|contest|piece)$"
)
_GENERIC_PLACE = re.compile(
    r"(?i)^(?:an?|the|their) |^(?:(?:high|middle|grad|law|med\w*|art|nursing|community|night|boarding) )?"
    r"(?:school|college|university|uni)$"
)


def note(label: str, words: str, at: datetime, *, denied: bool = False) -> Candidate:
    """Raises `InvalidInput` for a value that cannot be right."""
    form = FORMS[label]
    value = words = words if label in _AS_NORMALIZED else _tidied(label, words)
    wording = form.denial if denied else form.wording
    if label == "goal":
        value = re.sub(r"(?i)^(?:get better at|improve (?:at|in|their)|be better at)\b", "improve", value)
        value = re.sub(r"(?i)^become\b", "be", value)
    elif label == "lacks":
        value = re.sub(r"(?i)^(?:any|their own) | at home$", "", value)
    elif label == "condition" and re.search(r"(?i)(?:ic|blind|deaf|ed|ent|hearing)$|^allergic", words):
        wording, value = "Is not {}" if denied else "Is {}", _AS_NOUN.get(words.lower(), words)
    value = normalize_value(form.property, value, at)
    if label == "birthday":
        words = f"{int(value[-2:])} {MONTHS[int(value[2:4]) - 1]}"
    elif label in _AS_NORMALIZED:
        words = f"the {value}" if value.startswith(("United ", "Netherlands", "Philippines")) else value
    elif wording == "{}":
        words = conjugated(words)
    property = "country" if label == "city" and is_country(value) else form.property
    content = wording.format(words)
    return about(property, content[0].upper() + content[1:], value, negated=form.negated != denied)


def about(property: str, content: str, value: str, *, negated: bool = False) -> Candidate:
    known = _BUILT_IN.get(property)
    category = known.category if known else Category.FACT
    return Candidate(content, category, property=property, value=value, negated=negated)


def _tidied(label: str, words: str) -> str:
    words = third_person(words)
    if label in ("school", "employer"):
        if _GENERIC_PLACE.search(words) or words.count(" ") > 3:
            return words
        return words.upper() if len(words) <= 3 else proper(words)
    words = respelled(words, schoolwork=FORMS[label].property == "skill")
    if label == "schedule" and re.match(r"(?i)\w+(?:days?|ends?)\b", words):
        return f"on {words}"
    return with_article(words) if label in ("job", "device", "lacks") else words


def way_note(way: str, *, wanted: bool) -> Candidate:
    known = WAYS[way]
    return about(
        "learning_style", known.wanted if wanted else f"Dislikes {known.value}", known.value, negated=not wanted
    )


def deadline_note(event: str, when: str, at: datetime, *, handed_in: bool = False) -> Candidate:
    """Its wording must stay true, so words such as "after the holidays" get the day on which they were said."""
    event = re.sub(r"(?i)^(?:(?:an?|the|their|big|next|huge|important) )+", "", respelled(third_person(event)))
    head, *topic = re.split(r"(?= (?:on|about|in|for) )", event, maxsplit=1)
    resolved = resolve(when, at.date()) if when else None
    dated = resolved.wording if resolved else f"{respelled(when) or 'coming up'} (said on {spell(at.date())})"
    head = with_article(head) if re.search(_AN_EVENT, head) or head.endswith("s") else f"the {head}"
    content = f"Has {head}{''.join(topic)}{' due' * handed_in} {dated}"
    # "A quiz on algebra" and "an algebra quiz" are one event.
    value = normalize_value("deadline", re.sub(r"^(.+?) (?:on|about|in|for) (.+)", r"\2 \1", event), at)
    return replace(about("deadline", content, value), due=resolved.day if resolved else None)


def being_note(property: str, noun: str, name: str, at: datetime) -> Candidate:
    """A pet, a relative, a friend or a teacher. `noun` is as in "two old cats", and its last word is their kind."""
    noun, name = respelled(noun.lower()), proper(name)
    kind = noun if property == "teacher" else re.sub(r"^.*(?<!guinea)(?<!study)(?<!bearded) ", "", noun)
    content = f"Has {with_article(noun)}" + (f" named {name}" if name else "")
    made = about(property, content, normalize_value(property, kind, at))
    entity = f"{'pet' if property == 'pet' else 'person'}:{name}" if name else None
    return replace(made, entity=entity, sole=property == "teacher" and " " in noun)  # one teacher for each subject


def partner_note(who: str, name: str, at: datetime, *, denied: bool = False) -> Candidate:
    """`who` is as in "my dad"; it or the name may be empty."""
    name = re.sub(r"['’]s$", "", name)
    named = " ".join(filter(None, (third_person(who[:1].lower() + who[1:]), proper(name))))
    value = normalize_value("study_partner", "study partner" if name else who.split()[-1], at)
    made = about("study_partner", f"{'Does not study' if denied else 'Studies'} with {named}", value, negated=denied)
    return replace(made, entity=f"person:{proper(name)}" if name else None)


def third_person(text: str) -> str:
    # A capital in the middle of a sentence marks a title, as in "My Hero Academia".
    return _FIRST_PERSON.sub(lambda found: _THIRD_PERSON[found[0]], re.sub(r"\bI\b(?! [A-Z]|$)", "i", text))


def conjugated(phrase: str) -> str:
    """ "play chess" gives "plays chess"."""
    verb, space, rest = phrase.partition(" ")
    verb = verb.lower()
    if verb in _IRREGULAR:
        verb = _IRREGULAR[verb]
    elif re.search(r"[^aeiou]y$", verb):
        verb = verb[:-1] + "ies"
    else:
        verb += "es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s"
    return verb + space + rest


def with_article(noun: str) -> str:
    if _NEEDS_NO_ARTICLE.search(re.sub(r" at home$", "", noun)):
        return noun
    return f"{'an' if re.match(r'(?i)[aeio]|u(?!ni|s[eu])|hour|hono|8|11', noun) else 'a'} {noun}"
