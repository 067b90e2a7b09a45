"""The words that learners use about themselves, for the speller to keep and to correct towards."""

import re
from collections import Counter
from difflib import get_close_matches

from spellchecker import SpellChecker

from training.examples import MARK, Example, unmarked

# Not beside another capital, as in "Higher Maths".
_MID_SENTENCE = r"(?:(?<=\b[a-z])|(?<=\b[a-z]{2})|(?<=[a-z]{4})),? ([A-Za-z]{3,})\b(?! [A-Z])"
_NAMES = ("name", "nickname", "called", "teacher", "partner", "school")


def vocabulary(examples: list[Example]) -> list[str]:
    """Commonest first, each with the capitals that it usually has in the middle of a well-typed sentence."""
    dictionary = SpellChecker()
    phrases = (found[1] for one in examples for found in MARK.finditer(one.message) if found[2] not in _NAMES)
    counts = Counter(word for phrase in phrases for word in re.findall(r"\b[a-z]{3,}\b", phrase.lower()))
    real = [word for word in counts if word in dictionary]

    def is_typo(word: str) -> bool:
        """A word that the dictionary lacks ("kpop") is kept when it recurs, and is not a slip for a commoner one."""
        others = (other for other in get_close_matches(word, real, cutoff=0.8) if other != word.replace("is", "iz"))
        return counts[word] < 2 or any(counts[other] > 2 * counts[word] for other in others)

    well_typed = (text for one in examples if (text := unmarked(one.message)[0])[:1].isupper())
    forms = Counter(word for text in well_typed for word in re.findall(_MID_SENTENCE, text))
    kept = (word for word, _ in counts.most_common() if word in dictionary or not is_typo(word))
    return [_usual_form(word, forms, known=word in dictionary) for word in kept]


def _usual_form(word: str, forms: Counter[str], *, known: bool) -> str:
    capitalised = max((word.capitalize(), word.upper()), key=forms.__getitem__)
    needed = 10 * forms[word] + 2 if known else forms[word]
    return capitalised if forms[capitalised] > needed else word


def verbs(examples: list[Example]) -> list[str]:
    """The words that mostly open a verb phrase when they open a mark."""
    marks = [found for one in examples for found in MARK.finditer(one.asked + one.message)]
    first = [(found[1].lower().split()[0], found[2] in ("goal", "slip", "hobby", "duty")) for found in marks]
    as_verb, in_all = Counter(word for word, is_verb in first if is_verb), Counter(word for word, _ in first)
    return sorted(word for word, count in as_verb.items() if 3 * count > in_all[word] and not word.endswith("ing"))
