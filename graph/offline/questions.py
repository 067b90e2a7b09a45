"""Reads a learner's question about themself, and picks the notes that answer it."""

import re
from typing import NamedTuple

from graph.offline.turn import Note, Turn
from memory.words import terms

_ABOUT_ME = (
    r"\b(?:what|when|who|which|where|how old)(?:'s|s| is| are| was| does) (my\b.+)"
    r"|\b(?:remember|know|tell me) ((?:my|(?:what|where|when|who|how old) (?:i|my))\b.+)"
    r"|^\W*((?:how old|how many \w+|(?:what|which)(?: \w+)?|where|when|who) (?:am|do|was) i\b"
    r"(?! (?:do|need|start|put|use|get|write|add|have to)\b).*)"
    r"|^\W*(do i (?:have(?! to\b)|like|live)\b.+|am i (?:good|bad) at\b.+|how do i (?:like to )?learn(?: best)?\W*$)"
)
_ABOUT_THE_WORK = (
    r"\bmy (answer|mistake|next step|error|working|thesis)\b|\b(doing|supposed|meant|wrong|right answer)\b"
    r"|=|\d\s*[+*/^-]\s*\d"
)
_WHO_IS = r"^\W*who(?:'s| is) (\w+)\W*$"
_FILLER = r"\b(?:many|much|any|next|tell|please|pls|know|remember|u|ur)\b"
_PETS = "pet dog cat puppy kitten rabbit hamster fish bird horse"

# The whole of what is asked, the words to search for, and the properties that answer it. They are the learner's own,
# so a dog's name never answers "what's my name?".
_OWN_DETAILS = (
    (r"my (?:first |full )?name|what am i called", "name goes called", "name nickname"),
    (r"my age|how old (?:am i|i am)", "old age", "age"),
    (r"my (?:birthday|bday)|when (?:was i|i was) born", "birthday born", "birthday"),
    (r"where (?:do )?i live|my (?:city|town)", "lives", "city country"),
    (
        r"my school|(?:what school|which school|where) (?:do )?i (?:go to|go to school|study)",
        "goes school attends studies",
        "school",
    ),
    (r"my (?:grade|year)|wh\w+ (?:grade|year) (?:am i|i am|i'm) in", "grade year", "grade"),
    (r"my job|where (?:do )?i work", "works job", "job employer"),
    (
        r"my (?:hobby|hobbies|interests)|what (?:do )?i (?:like|love|enjoy)",
        "likes enjoys loves plays hobby",
        "likes hobby",
    ),
    (r"how do i (?:like to )?learn(?: best)?|my learning style", "learns prefers", "learning_style"),
)
_SYNONYMS = (
    "name called",
    "old age",
    "birthday bday",
    "favourite favorite fav",
    "colour color",
    "test quiz exam",
    "mum mom mother",
    "dad father",
    "struggle bad weak weakness hard difficult",
    "good strong strength",
    "dislike hate",
    "math maths",
)
_ALSO = {term: group for group in _SYNONYMS for term in terms(group)} | {"pet": _PETS, "like": "like love dislike"}


class Question(NamedTuple):
    topics: list[str]
    """Each is a few words, any one of which will do."""
    properties: str = ""

    @property
    def query(self) -> str:
        return " ".join(self.topics)

    def answers(self, notes: list[Note]) -> list[Note]:
        """Those of its properties; with none, those that cover the most topics, and more than half of them."""
        if self.properties:
            own = (note for note in notes if not note.item.entity and not note.item.negated)
            return [note for note in own if note.item.property in self.properties.split()]
        scored = [(self._covered(note), note) for note in notes]
        best = max((score for score, _ in scored), default=0)
        return [note for score, note in scored if score == best and score * 2 > len(self.topics)]

    def _covered(self, note: Note) -> int:
        said = set(terms(note.words))
        return sum(not said.isdisjoint(terms(topic)) for topic in self.topics)


def read_question(turn: Turn) -> Question | None:
    if (who := turn.says(_WHO_IS)) and any(f"named {who[1]}".lower() in note.content.lower() for note in turn.notes):
        return Question([who[1]])
    if turn.says(_ABOUT_THE_WORK) or not (found := turn.says(_ABOUT_ME)):
        return None
    asked = re.sub(r"(?: again| now)?\W*$", "", next(filter(None, found.groups())).lower())
    for pattern, words, properties in _OWN_DETAILS:
        if re.fullmatch(pattern, asked):
            return Question([words], properties)
    words_asked = re.findall(r"[\w']+", re.sub(_FILLER, " ", asked))
    topics = [_ALSO.get(stems[0], word) for word in words_asked if (stems := terms(word))]
    return Question(topics) if topics else None
