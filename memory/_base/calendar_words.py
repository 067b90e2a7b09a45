"""The English names of months, days and numbers. The standard library's follow the process's locale."""

import re

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL += " seventeen eighteen nineteen"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_ORDINALS += " fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

BELOW_TWENTY = {word: value for value, word in enumerate(_SMALL.split())}
TENS = {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split())} | {"thirtieth": 30}
ONE_TO_TWELVE = {word: value for word, value in BELOW_TWENTY.items() if 1 <= value <= 12}

# Patterns for these words, and for the same in figures.
_AFTER_TENS = rf"(?:(?:{'|'.join(TENS)})[ -])?"
NUMBER = rf"(?:\d{{1,6}}|{_AFTER_TENS}(?:{'|'.join(BELOW_TWENTY)})|{'|'.join(TENS)})\b"
ORDINAL = rf"(?:\d{{1,3}}(?:st|nd|rd|th)|{_AFTER_TENS}(?:{'|'.join(ORDINALS)}))\b"
MONTH_NAME = "|".join(f"{name}|{name[:3]}" for name in map(str.lower, MONTHS)) + "|sept"
DAY_NAME = "|".join(WEEKDAYS)


def number(text: str) -> int | None:
    """Reads "14", "14th", "fourteen" and "twenty-first"."""
    text = text.strip().lower()
    if digits := re.fullmatch(r"(-?\d{1,9})(?:st|nd|rd|th)?", text):
        return int(digits[1])
    if re.fullmatch(f"{ORDINAL}|{NUMBER}", text):
        return sum((BELOW_TWENTY | TENS | ORDINALS)[word] for word in re.split("[ -]", text))
    return None


def month_number(name: str) -> int:
    """Of a name that `MONTH_NAME` matches."""
    return [month[:3].lower() for month in MONTHS].index(name[:3].lower()) + 1
