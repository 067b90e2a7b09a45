"""Which subject a statement is about."""

import re
from dataclasses import replace

from .._base.subjects import GENERAL, lineage
from .._base.words import fold
from ..schema import Category
from .candidate import Candidate, Message

# Narrow subjects come before the ones that contain them.
_TOPICS = {
    "word_problems": r"(?:word|story|worded) (?:problem|question)s?",
    "fractions": r"fractions?|denominators?|numerators?|mixed numbers",
    "decimals": r"decimals?",
    "percentages": r"percent(?:age)?s?",
    "ratios": r"ratios?|proportions?|unit rates?",
    "algebra": r"(?:pre-?)?algebra|(?<!chemical )(?<!balancing )equations?|quadratics?|polynomials?|inequalities"
    r"|factori[sz]ing|factoring|solving for x",
    "geometry": r"geometry|angles?|triangles?|perimeters?|pythagoras|pythagorean|polygons?|circumference|surface area",
    "trigonometry": r"trig(?:onometry)?|cosines?|sohcahtoa",
    "calculus": r"calculus|derivatives|integrals",
    "statistics": r"statistics|histograms?",
    "probability": r"probability|probabilities",
    "arithmetic": r"arithmetic|times tables?|multiplication|multiplying|(?<!joy )division|subtraction|negative numbers"
    r"|place value|mental maths?|order of operations|bodmas|bidmas|pemdas",
    "math": r"maths?|mathematics|exponents|square roots?|prime numbers|integers|surds",
    "essay": r"essays?|thesis|paragraphs?|topic sentences?",
    "grammar": r"grammar|run-ons?|run-on sentences?|tenses|sentence fragments|parts of speech",
    "punctuation": r"punctuation|commas?|apostrophes?|semicolons?",
    "spelling": r"spellings?",
    "vocabulary": r"vocabulary|vocab",
    "creative_writing": r"creative writing",
    # Writing things down is a way to learn, and writing code or songs is not the school subject.
    "writing": r"writing(?! (?:\w+ ){0,2}(?:down|out)\b| (?:code|programs|songs|music|notes))",
    "biology": r"biology|photosynthesis|genetics",
    "chemistry": r"chemistry|periodic table",
    "physics": r"physics",
    "science": r"(?<!computer )(?<!political )science(?! fiction)",
}
# Everyday words, which name a subject only when they are what a learner can do or aims for.
_SCHOOLWORK = {
    "algebra": r"equations?|variables|slopes?|expanding brackets|like terms",
    "geometry": r"area|volume|shapes|circles|proofs|coordinates",
    "statistics": r"stats|averages|median",
    "arithmetic": r"addition|adding|subtracting|dividing|divide|multiply|subtract|rounding|negatives|sums",
    "math": r"numbers|graphs|graphing|indices|powers|sequences|functions",
    "essay": r"introductions?|conclusions?|citations",
    "grammar": r"verbs|nouns|adjectives|adverbs|pronouns|clauses|sentences",
    "spelling": r"spell",
    "creative_writing": r"poetry|poems",
    "writing": r"writer|write(?! (?:\w+ ){0,2}(?:down|out)\b| (?:code|programs|songs|music|notes))",
    "biology": r"bio|cells",
    "chemistry": r"chem|(?:balancing|chemical) equations",
    "computing": r"computing|computer science|coding|programming",
    "physical_education": r"pe|physical education",
    "social_studies": r"social studies|civics",
    **{name: name for name in ("history", "geography", "economics", "english", "french", "spanish", "german")},
    **{name: name for name in ("latin", "mandarin", "literature", "reading", "music", "art", "drama", "psychology")},
}


def _compiled(topics: dict[str, str]) -> re.Pattern[str]:
    return re.compile(r"\b(?:" + "|".join(f"(?P<{subject}>{words})" for subject, words in topics.items()) + r")\b")


_TOPIC_WORDS, _SCHOOLWORK_WORDS = _compiled(_TOPICS), _compiled(_SCHOOLWORK)
# Words that several subjects use, so that the lesson in which they come up decides.
_SHARED = re.compile(r"\b(?:equations?|ratios?|proportions?|division|writing(?= \w)|vocab(?:ulary)?)\b")
_SUBJECT_NAMES = re.compile(
    r"\b(?:history|geography|economics|french|spanish|german|latin|mandarin|music|art|drama|psychology|pe|bio|chem"
    r"|coding|programming|computing|computer science|social studies)\b"
)
_IMPROVING = re.compile(r"(?:improve|understand|master|stop|get (?:good|faster|quicker))\b")
_LANGUAGES = ("french", "spanish", "german", "latin", "mandarin")


def _named(pattern: re.Pattern[str], text: str) -> set[str | None]:
    return {found.lastgroup for found in pattern.finditer(fold(text))}


def subject_named_in(text: str) -> str | None:
    named = _named(_TOPIC_WORDS, text)
    return next((subject for subject in _TOPICS if subject in named), None)


def subject_of(text: str, category: Category, lesson: str = GENERAL) -> str:
    """Who a learner is, is general. What they can do, aim for or feel about a subject belongs to it."""
    if category in (Category.FACT, Category.RELATIONSHIP):
        return GENERAL
    if category not in (Category.MASTERY, Category.GOAL):
        return subject_named_in(text) or GENERAL
    named = _named(_SCHOOLWORK_WORDS, text)
    # French grammar is the French teacher's business, not the writing tutor's.
    language = next((subject for subject in _LANGUAGES if subject in named), None)
    schoolwork = next((subject for subject in _SCHOOLWORK if subject in named), None)
    return language or subject_named_in(text) or schoolwork or (lesson if category is Category.MASTERY else GENERAL)


def filed(found: Candidate, message: Message) -> Candidate:
    """Under its subject. A skill belongs to the tutor that heard it, unless it plainly names another's subject."""
    is_skill = found.category is Category.MASTERY or (found.property == "goal" and _IMPROVING.match(found.value or ""))
    named = subject_of(found.content, found.category)
    if not is_skill and not (found.category is Category.GOAL and named != GENERAL):
        return replace(found, subject=named)
    text = fold(found.content)
    mapped = [subject for skill, subject in message.skills.items() if re.search(rf"\b{re.escape(fold(skill))}\b", text)]
    if not message.subjects:
        return replace(found, subject=next(iter(mapped), GENERAL) if named == GENERAL else named)
    if _SUBJECT_NAMES.search(text) and not is_taught(named, message):
        return replace(found, subject=named)
    choices = (named, *mapped, *sorted(filter(None, _named(_TOPIC_WORDS, text) | _named(_SCHOOLWORK_WORDS, text))))
    taught = next((subject for subject in choices if is_taught(subject, message)), None)
    return replace(found, subject=taught or subject_named_in(_SHARED.sub("", text)) or message.subjects[0])


def is_taught(subject: str, message: Message) -> bool:
    return not set(lineage(subject)).isdisjoint(message.subjects)


def is_known_subject(subject: str, message: Message) -> bool:
    """English is left out, because at school it is often the writing tutor's subject."""
    named = {GENERAL, *_TOPICS, *_SCHOOLWORK, *message.skills.values()} - {"english", "reading", "literature"}
    return subject in named or is_taught(subject, message)
