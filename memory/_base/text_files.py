"""Reading text files, and the times in them, as editors, shells and spreadsheets really save them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from dateutil import parser

from ..errors import InvalidInput

_UTC_BEFORE_OFFSET = re.compile(r"(?i)(utc|gmt) ?(?=[+-])")  # dateutil reads UTC+1 as an hour behind UTC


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
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _UTC_BEFORE_OFFSET.sub("", text)
    day_first = False if re.match(r"\d{4}", text) else day_first
    # dateutil guesses the order and fills gaps from the default, so it reads twice, with both changed.
    one = parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), dayfirst=day_first is True, tzinfos=_zone)
    other = parser.parse(text, default=datetime(2004, 3, 3, tzinfo=UTC), dayfirst=day_first is not False, tzinfos=_zone)
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("An abbreviation such as CST names several zones.")
    return offset
