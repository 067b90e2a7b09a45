"""A CSV of the current memories that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from ..contents import Snapshot

_COLUMNS = (
    *("content", "category", "subject", "source_type", "confidence", "status", "verification", "issuer", "author"),
    *("valid_from", "valid_to", "due", "created_at", "updated_at", "version", "reason", "memory_id"),
)
# Also after a semicolon, tab or line break: some locales split a row there, whatever the quotes say.
_FORMULA_START = re.compile(r"(^|[;\t\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def to_csv(snapshot: Snapshot) -> str:
    rows: list[Iterable[object]] = [[*_COLUMNS, "evidence"]]
    for *_, item in snapshot.histories:
        fields = item.model_dump(mode="json")
        rows.append([*(fields[name] for name in _COLUMNS), " | ".join(evidence.quote for evidence in item.evidence)])
    return safe_csv(rows)


def safe_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for cells in rows:
        writer.writerow(_FORMULA_START.sub(r"\1'", "" if cell is None else str(cell)) for cell in cells)
    return "\ufeff" + text.getvalue()  # without the mark, Excel reads UTF-8 as Windows-1252
