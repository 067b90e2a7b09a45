"""From a file to plain JSON values of a safe size and depth, or to an error that says what the file is."""

import json
import math
import re
from collections import Counter
from typing import Any, NoReturn

from ..._base.text_files import decode_text
from ..._base.validation import shorten
from ...errors import InvalidInput

WHAT_WE_READ = "Choose a CLR 2.0, Open Badges 3.0, Caliper, mem0 or Portable Learner Memory file, in JSON or as a JWT."

_SIGNATURES = (
    (b"%PDF", "a PDF"),
    (b"PK\x03\x04", "a ZIP archive or an Office document"),
    (b"PK\x05\x06", "a ZIP archive"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\xd0\xcf\x11\xe0", "an Office document"),
    (b"SQLite format 3", "an SQLite database"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"GIF8", "a GIF image"),
    (b"RIFF", "an image or a recording"),
)
_OPENINGS = (
    (r"%PDF", "a PDF"),
    (r"\{\\rtf", "a rich text document"),
    (r"(?s)(?=<).*<svg\b", "an SVG image"),
    (r"(?is)(?=<).*<(?:!doctype html|html|head|body|div|p)\b", "an HTML page"),
    (r"(?im)(?:#.*\n\s*)*(?:@prefix |@base |prefix \w*:|<\w+:[^\s>]+>\s+(?:<|a ))", "RDF in Turtle"),
    (r"<[?\w]", "XML"),
    (r"(?s).*[\x00-\x08]", "binary data"),
    (r"(?![{\[])(?:.*\n){0,3}?[^\n,;\t]*([,;\t]).*\n.*\1", "a CSV table"),
)
MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 64
JWT = re.compile(r"ey[\w-]++\.[\w-]++\.[\w-]*+", re.ASCII)

_MAX_INTEGER_BITS = 1000  # beyond this, arithmetic with floats overflows
# Joined files keep their byte order marks, JSON sequences have separators, and old tools end with NUL or Ctrl-Z.
_BLANK = " \t\r\n\ufeff\x1e\x1a\x00"
_GAP = re.compile(f"[{_BLANK}]*+")
_FENCE = re.compile(r"\ufeff?```[a-z]*")
_JSON_OPENING = re.compile(r'(?:(?://|/\*|#).*+\s*+)*+(?:\{(?!\\rtf)|\[\s*+(?:[\[\]{"/\d]|$))')
_CUT_TOKEN = re.compile(r"|t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][+-]?|\\?u[0-9a-fA-F]{0,4}")
_TOO_LARGE = f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MB. Split it, or export less."
_TOO_DEEP = f"The file is nested more than {MAX_DEPTH} levels deep, which no real record is. Export it again."
_HUGE_NUMBER = "The file holds a number that is too large to read. Correct it, or export the file again."


def binary_kind(data: bytes) -> str | None:
    return next((kind for signature, kind in _SIGNATURES if data.startswith(signature)), None)


def text_kind(text: str) -> str | None:
    return next((kind for opening, kind in _OPENINGS if re.match(opening, text[:1000])), None)


def not_json(kind: str) -> str:
    return f"The file looks like {kind}, not JSON. {WHAT_WE_READ}"


def entries_of(source: object) -> list[Any]:
    """The file's top-level values, with lists opened: at least one."""
    documents = _documents(_text_of(source)) if isinstance(source, bytes | str) else [source]
    _check_values(documents)
    entries = [entry for document in documents for entry in (document if isinstance(document, list) else [document])]
    if not entries:
        raise InvalidInput("The file is empty: it holds a list with nothing in it. Export it again.")
    return entries


def parse_object(data: bytes) -> dict[str, Any] | None:
    """A JSON object inside a token, held to the same rules as a file."""
    try:
        value = _DECODER.decode(data.decode())
        _check_values([value])
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _text_of(source: bytes | str) -> str:
    if len(source) > MAX_FILE_BYTES:
        raise InvalidInput(_TOO_LARGE)
    if isinstance(source, bytes) and (kind := binary_kind(source)):
        raise InvalidInput(not_json(kind))
    text = (decode_text(source) if isinstance(source, bytes) else source).rstrip(_BLANK)
    if fence := _FENCE.match(text):  # copied from a chat or a web page
        text = text[fence.end() :].removesuffix("```").rstrip(_BLANK)
    if not text:
        raise InvalidInput("The file is empty. Export or download it again.")
    return text if "\n" in text else text.replace("\r", "\n")


def _documents(text: str) -> list[Any]:
    position = _after_gap(text, 0)
    if text.startswith("eyJ", position):
        return _tokens(text[position:])
    documents: list[Any] = []
    while position < len(text):
        try:
            if text[position] not in '{["':
                raise json.JSONDecodeError("Expecting an object or a list", text, position)
            document, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InvalidInput(_explain(error, started=any(isinstance(d, dict | list) for d in documents))) from None
        except RecursionError:
            raise InvalidInput(_TOO_DEEP) from None
        except InvalidInput:
            raise
        except ValueError:
            raise InvalidInput(_HUGE_NUMBER) from None
        documents.append(document)
        position = _after_gap(text, end)
    return documents


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _tokens(text: str) -> list[str]:
    """One JWT to a line, or a single one that an e-mail has wrapped."""
    pieces = text.split()
    if all(map(JWT.fullmatch, pieces)):
        return pieces
    if JWT.fullmatch(joined := "".join(pieces)):
        return [joined]
    if "~" in joined:
        raise InvalidInput("The file is an SD-JWT, which cannot be imported. Ask its issuer for JSON or a plain JWT.")
    if joined.count(".") < 2 or pieces[-1].count(".") < 2:
        line = text.count("\n") + 1
        raise InvalidInput(f"The file is truncated: its JWT stops short on line {line:,}. Download it again.")
    raise InvalidInput("The file starts like a JWT but is not one. Download it again.")


def _explain(error: json.JSONDecodeError, *, started: bool) -> str:
    opening = error.doc.lstrip(_BLANK)
    if not started and not _JSON_OPENING.match(opening):
        return not_json(text_kind(opening) or "plain text")
    if error.msg.startswith("Unterminated string") or _CUT_TOKEN.fullmatch(error.doc, error.pos):
        line = error.doc.count("\n") + 1
        return f"The file is truncated: its JSON stops short on line {line:,}. Export or download it again."
    return (
        f"The file is not valid JSON at line {error.lineno:,}, column {error.colno:,}: {_fault(error)}. "
        "Correct it there, or export it again."
    )


def _fault(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos]
    if found in "/#":
        return "JSON allows no comments"
    if found in "'‘’“”":
        return "JSON needs straight double quotes"
    if found in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return "JSON allows no comma before a closing bracket"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree about which of two equal keys counts, so a signer may have seen the other value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"The file has the duplicate key {shorten(key)!r} in one object. Remove one of them.")
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidInput(f"The file holds {name}, which JSON does not allow. Replace it with a number or null.")


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_refuse_constant)


def _check_values(documents: list[Any]) -> None:
    """Level by level, visiting a shared object once: parsed input may hold cycles, or one list a billion times."""
    level: dict[int, tuple[Any, int]] = {id(documents): (documents, 1)}
    size = 0
    for _ in range(MAX_DEPTH + 1):
        below: dict[int, tuple[Any, int]] = {}
        for node, copies in level.values():
            size += copies * _visit(node, copies, below)
        if not (level := below):
            break
    if level:
        raise InvalidInput(_TOO_DEEP)
    if size > MAX_FILE_BYTES:
        raise InvalidInput(_TOO_LARGE)


def _visit(node: dict[Any, Any] | list[Any], copies: int, below: dict[int, tuple[Any, int]]) -> int:
    """Notes the node's children in `below`, and returns a lower bound on its own size as text."""
    size = len(node)
    if isinstance(node, dict) and not all(isinstance(key, str) for key in node):
        raise InvalidInput("The data has a key that is not text, which JSON does not allow. Use text keys.")
    for value in node.values() if isinstance(node, dict) else node:
        if isinstance(value, str):
            size += len(value)
        elif isinstance(value, dict | list):
            below[id(value)] = (value, copies + below.get(id(value), (value, 0))[1])
        elif isinstance(value, float):
            if not math.isfinite(value):
                _refuse_constant("NaN" if math.isnan(value) else "an infinite number")
        elif isinstance(value, int):
            if value.bit_length() > _MAX_INTEGER_BITS:
                raise InvalidInput(_HUGE_NUMBER)
        elif value is not None:
            raise InvalidInput(f"The data holds a {type(value).__name__}, which is not JSON. Give a file's contents.")
    return size
