"""The one table that names every field of a memory in every format, and plain words for a standard's reader.

To invert it, look a term up in the table, undo its encoding, and leave absent fields at their defaults.
"""

import json
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from .._base.validation import shorten
from .._sources import source_of
from ..schema import MemoryItem, Status

NAMESPACE = "urn:portable-learner-memory:v1:"
MAX_TITLE_CONTENT = 80


class Encoding(Enum):
    PLAIN = auto()
    """As pydantic writes it in JSON; times keep their microseconds."""
    FLOAT_TEXT = auto()
    """Canonical RDF rounds floats, so a signature would not cover their last digits."""
    JSON_TEXT = auto()
    """Its keys are the caller's, and no context could define them."""
    TEXT_LIST = auto()
    """An ordered list of strings."""
    EVIDENCE_LIST = auto()
    """An ordered list of objects in `EVIDENCE_TERMS`."""


class Term(NamedTuple):
    name: str
    encoding: Encoding = Encoding.PLAIN


# The names avoid those that the standard contexts define, such as `issuer`, `evidence`, `status` and `validFrom`.
VERSION_TERMS = {
    "memory_id": Term("memoryId"),
    "version": Term("versionNumber"),
    "content": Term("content"),
    "category": Term("category"),
    "subject": Term("subjectArea"),
    "source_type": Term("sourceType"),
    "confidence": Term("confidence", Encoding.FLOAT_TEXT),
    "status": Term("memoryStatus"),
    "evidence": Term("memoryEvidence", Encoding.EVIDENCE_LIST),
    "purposes": Term("allowedPurposes", Encoding.TEXT_LIST),
    "entity": Term("aboutEntity"),
    "property": Term("aboutProperty"),
    "value": Term("propertyValue"),
    "negated": Term("negated"),
    "valid_from": Term("holdsFrom"),
    "valid_to": Term("holdsUntil"),
    "due": Term("dueDate"),
    "verification": Term("verificationLevel"),
    "issuer": Term("vouchedBy"),
    "metadata": Term("metadataJson", Encoding.JSON_TEXT),
    "author": Term("wordedBy"),
    "change": Term("changeKind"),
    "changed_by": Term("changedBy"),
    "reason": Term("changeReason"),
    "supersedes": Term("supersedes"),
    "superseded_by": Term("supersededBy"),
    "conflicts_with": Term("conflictsWith"),
    "created_at": Term("createdAt"),
    "updated_at": Term("updatedAt"),
}
EVIDENCE_TERMS = {
    "quote": Term("quote"),
    "at": Term("quotedAt"),
    "source_type": Term("sourceType"),
    "message_id": Term("messageId"),
}


def encode_version(item: MemoryItem, *, prefix: str = "") -> dict[str, Any]:
    """Every field but the learner's id, under `prefix` and its term. Defaults are left out."""
    fields = item.model_dump(mode="json", exclude_defaults=True, exclude={"learner_id"})
    return _encode_fields(fields, VERSION_TERMS, prefix)


def _encode_fields(fields: Mapping[str, Any], terms: Mapping[str, Term], prefix: str) -> dict[str, Any]:
    return {
        prefix + terms[field].name: _encode(value, terms[field].encoding, prefix) for field, value in fields.items()
    }


def _encode(value: Any, encoding: Encoding, prefix: str) -> Any:
    match encoding:
        case Encoding.PLAIN | Encoding.TEXT_LIST:
            return value
        case Encoding.FLOAT_TEXT:
            return repr(value)
        case Encoding.JSON_TEXT:
            # Escaped to ASCII: metadata is not cleaned, and signers disagree about control characters.
            return json.dumps(value, ensure_ascii=True, separators=(",", ":"))
        case Encoding.EVIDENCE_LIST:
            return [_encode_fields(evidence, EVIDENCE_TERMS, prefix) for evidence in value]


def title(item: MemoryItem) -> str:
    """The caveats come first, because a wallet may show only the start of a name."""
    status = "" if item.status is Status.ACTIVE else f"[{item.status.capitalize()}, not in force] "
    content = shorten(" ".join(item.content.split()), MAX_TITLE_CONTENT)
    return f"{status}{source_of(item).exported_title} {item.category} note: {content}"
