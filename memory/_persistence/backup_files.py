"""A backup: gzipped JSON lines. The first is a header, then come the rows, and the last is their tally."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from .._base.store_filters import Namespace
from ..errors import InvalidInput
from .backend import MAX_ROW_BYTES

_KIND = "portable-learner-memory backup"
_MAX_LINE = 8 * MAX_ROW_BYTES  # escapes make a row longer


class Line(NamedTuple):
    namespace: Namespace
    key: str
    text: str


class Tally(NamedTuple):
    """The same for the same rows in any order, so that two backends can be compared."""

    rows: int = 0
    digest: int = 0

    def plus(self, line: Line) -> "Tally":
        own = int.from_bytes(hashlib.sha256(json.dumps(line).encode()).digest())
        return Tally(self.rows + 1, (self.digest + own) % 2**256)


def tally(lines: Iterable[Line]) -> Tally:
    total = Tally()
    for line in lines:
        total = total.plus(line)
    return total


def write(file: IO[bytes], header: dict[str, Any], lines: Iterable[Line]) -> Tally:
    total = Tally()
    with gzip.open(file, "wt", compresslevel=4, encoding="ascii", newline="\n") as packed:
        print(json.dumps({"kind": _KIND, **header}), file=packed)
        for line in lines:
            print(json.dumps(line), file=packed)
            total = total.plus(line)
        print(json.dumps({"rows": total.rows, "digest": f"{total.digest:x}"}), file=packed)
    return total


def header_of(path: Path) -> dict[str, Any]:
    header = next(_values(path), None)
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise _unreadable()
    return header


def lines_of(path: Path) -> Iterator[Line]:
    """Raises at the end unless the tally holds, so read it through once before trusting any of it."""
    values, total = _values(path), Tally()
    next(values, None)
    for value in values:
        match value:
            case [[str(), *_] as namespace, str(key), str(text)]:
                total = total.plus(line := Line(tuple(namespace), key, text))
                yield line
            case _ if value == {"rows": total.rows, "digest": f"{total.digest:x}"} and next(values, None) is None:
                return
            case _:
                break
    raise _unreadable()


def _values(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path, "rb") as packed:
            while line := packed.readline(_MAX_LINE):
                yield json.loads(line)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError):
        raise _unreadable() from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _unreadable() -> InvalidInput:
    return InvalidInput(
        "That is not a whole backup: it is damaged, cut short or another kind of file. Nothing was changed. "
        "Use a file as `learner-memory backup` wrote it; a learner's export goes to `learner-memory import`."
    )
