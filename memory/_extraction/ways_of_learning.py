"""The fixed vocabulary of ways of learning, which the tutors act on."""

import re
from functools import lru_cache
from typing import NamedTuple

from .._base.words import fold
from ..schema import Statement


class Way(NamedTuple):
    value: str
    """What a memory of it holds as its value, and what "Dislikes ..." goes on with."""
    wanted: str
    """How the memory reads when the learner wants it."""
    words: str
    """A pattern for the other names of it."""
    opposite: str | None = None


WAYS = {
    "steps": Way("step by step explanations", "Learns best step by step", r"step.by.step|(?:small |one )?steps?"),
    "hints": Way("hints", "Prefers hints to being told the answer", r"hints?|clues?|nudges?"),
    "examples": Way("worked examples", "Learns best from a worked example first", r"(?:worked )?examples?"),
    "pictures": Way(
        "pictures and diagrams",
        "Learns best with pictures, diagrams and other visuals",
        r"pictures?|pics|diagrams?|drawings?|visual(?:s|ly)?|images?|charts?|sketches",
    ),
    "short": Way(
        "short explanations", "Prefers short explanations", r"(?:short|brief|concise|quick)(?:er)?", "detailed"
    ),
    "detailed": Way(
        "long explanations",
        "Prefers long, detailed explanations",
        r"long(?:er)?(?! words)|detail(?:ed|s)?|thorough|in.depth",
        "short",
    ),
    "plain": Way(
        "simple words", "Needs simple, plain words", r"(?:plain|simpler?|easy|easier) (?:words|language|english)"
    ),
    "slow": Way("a slow pace", "Needs a slow pace, with time to think", r"slow(?:er|ly)?(?: pace)?|time to think"),
    "practice": Way("lots of practice", "Learns best with lots of practice questions", r"practi[cs]e|repetition"),
    "quizzes": Way("being quizzed", "Learns best by being quizzed", r"quizz?(?:es|ed)?|flash.?cards"),
    "videos": Way("videos", "Learns best with videos", r"videos?"),
    "aloud": Way("reading aloud", "Learns best by hearing or saying things out loud", r"aloud|out loud|audio"),
    "praise": Way("praise", "Likes praise and encouragement", r"praise|compliments"),
    "recap": Way("recaps", "Likes a recap or summary", r"recaps?|summar(?:y|ies)"),
    "why": Way("explanations of why", "Likes to know why a rule works", r"why|reasons?"),
    "real_life": Way("real-life examples", "Learns best with real-life examples", r"real.(?:life|world)(?: examples)?"),
    "stories": Way("stories and analogies", "Learns best with stories and analogies", r"stories|analog(?:y|ies)"),
    "direct": Way("blunt feedback", "Prefers blunt, honest, direct feedback", r"blunt|honest|direct|harsh", "gentle"),
    "gentle": Way("gentle feedback", "Prefers gentle, kind, encouraging feedback", r"gentle|encourag\w+", "direct"),
    "one_thing": Way("one thing at a time", "Prefers one thing at a time", r"one (?!step)\w+ at (?:a )?time"),
    "try_first": Way("trying alone first", "Likes to try alone first, before any help", r"trying alone"),
    "lists": Way("bullet points", "Prefers bullet points and lists", r"bullet(?: point)?s|(?:check)?lists"),
    "challenge": Way("hard challenges", "Likes harder, challenging questions", r"(?:hard )?challenges?"),
    "timers": Way("timers", "Learns best with a timer", r"timers?|timed|time limits?"),
    "games": Way("games", "Learns best through games", r"games?"),
    "hands_on": Way("hands-on work", "Learns best hands-on", r"hands.on(?: work)?"),
    "emoji": Way("emojis", "Likes emojis", r"emojis?"),
}
_NAMES = {name: re.compile(rf"\b(?:{way.words})\b") for name, way in WAYS.items()}
_ADDS_NOTHING = re.compile(
    r"\b(?:an?|the|and|or|of|with|by|at|time|more|lots|things?|it|first|really|very|being|going|explained|explanations?"
    r"|answers?|replies|feedback|questions|problems|learning|learner|not answers|when (?:i|they) (?:learn|study|see))\b"
    r"|[\s,]"
)


@lru_cache(maxsize=4_096)
def way_named(value: str) -> str | None:
    """The way that a value is just another name for. "Drawings" is one; "examples about football" says more."""
    text = fold(value)
    named = ((name, words) for name, words in _NAMES.items() if words.search(text))
    return next((name for name, words in named if not _ADDS_NOTHING.sub("", words.sub("", text))), None)


def way_of(statement: Statement) -> str | None:
    return way_named(statement.value) if statement.property == "learning_style" and statement.value else None


def ways_wanted(value: str, *, negated: bool) -> dict[str, bool]:
    """What a `learning_style` value asks of a tutor. "Short hints" wants two ways; "not long ones" wants short."""
    text = re.split(r"\b(?:not|instead of|rather than|over|without)\b", fold(value))[0]
    named = [name for name, words in _NAMES.items() if words.search(text)]
    opposites = {opposite: negated for name in named if (opposite := WAYS[name].opposite)}
    return opposites | dict.fromkeys(named, not negated)
