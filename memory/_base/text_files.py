"""Reading text files, and the times in them, as editors, shells and spreadsheets really save them."""

import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from dateutil import parser

from ..errors import InvalidInput

# dateutil does not know "THURS" or "P.M.", and reads UTC+1 as an hour behind UTC.
_NEEDLESS = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? |(?<=[AP])\.(?=M)|(UTC|GMT) ?(?=[+-])")
_SPARE_PM = re.compile(r"( (1[3-9]|2[0-3])(:\d\d)+) ?PM")  # it refuses 14:00 PM
_DOTTED_CLOCK = re.compile(r"\d[ T]\d\d?[.,]\d+$")  # 09.30 would pass for 9 o'clock and a fraction
# It would print a warning for an empty or binary file, which the caller refuses in its own words.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode_text(data: bytes) -> str:
    """As its byte order mark says; otherwise UTF-8, or failing that Windows-1252."""
    # Slow to import. Statistical detectors are no substitute: they misread short files.
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(path: str | Path) -> str:
    try:
        return decode_text(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None


def parse_time(text: str, day_first: bool | None = None) -> datetime:
    """Raises `ValueError` unless the text gives a whole date, and one that cannot be read in two ways."""
    text = _SPARE_PM.sub(r"\1", _NEEDLESS.sub("", text.upper()))
    if _DOTTED_CLOCK.search(text):
        raise ValueError(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    day_first = False if re.match(r"\d{4}", text) else day_first
    # dateutil guesses the order and fills gaps from the default, so it reads twice, with both changed.
    one = parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), dayfirst=day_first is True, tzinfos=_zone)
    other = parser.parse(text, default=datetime(2004, 3, 3, tzinfo=UTC), dayfirst=day_first is not False, tzinfos=_zone)
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        raise ValueError("An abbreviation such as CST names several zones.")
    return None if offset is None else timezone(timedelta(seconds=offset))
