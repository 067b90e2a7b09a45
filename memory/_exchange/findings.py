"""What a reader makes of a file, and the memories with every version that our own exports carry."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from .._base.validation import shorten
from ..errors import InvalidInput
from ..schema import MemoryItem, Statement, statement_of
from .vocabulary import EVIDENCE_TERMS, VERSION_TERMS, Encoding, Term

Credential = dict[str, Any] | str
"""A verifiable credential as JSON, or as a compact JWT."""
UNKNOWN_LEARNER = "imported"
"""Exports hold no learner id. The importer puts in the real one."""


@dataclass(frozen=True)
class Found:
    """One memory in a file."""

    statement: Statement
    history: tuple[MemoryItem, ...] = ()
    """Every version, when the file is one of ours. The last is then `statement`."""
    person: str | None = None
    """Whom the file says it is about."""
    proof_path: tuple[int, ...] | None = None
    """The credential that vouches for it: `(0,)` is the file's first, `(0, 2)` the third one embedded in that."""


@dataclass(frozen=True)
class Reading:
    format: str
    """For people: "CLR 2.0", "Open Badges 3.0", "Caliper 1.1"."""
    found: list[Found] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """A reason for each entry that gives no memory. Equal reasons are counted together, so keep ids out of them."""
    names: dict[str, str] = field(default_factory=dict)
    """A name or e-mail address for each `Found.person` that has one."""
    credentials: list[Credential] = field(default_factory=list)
    """The file's outermost credentials, untouched, for their proofs to be checked."""


def decode_version(node: object, *, prefix: str = "") -> MemoryItem:
    """The inverse of `terms.encode_version`."""
    return MemoryItem(**_decode_fields(node, VERSION_TERMS, prefix), learner_id=UNKNOWN_LEARNER)


def _decode_fields(node: object, terms: Mapping[str, Term], prefix: str) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise InvalidInput("A memory in the file is not a JSON object.")
    fields = {prefix + term.name: (field, term.encoding) for field, term in terms.items()}
    # A signature would still hold if a term were respelled as its IRI, and the field would then pass for absent.
    if unknown := [key for key in node if key not in fields and key != "id"]:
        raise InvalidInput(
            "A memory in the file has the field {given}, which this release does not know.",
            given=repr(shorten(unknown[0])),
        )
    return {fields[key][0]: _decode(value, fields[key][1], prefix) for key, value in node.items() if key != "id"}


def _decode(value: Any, encoding: Encoding, prefix: str) -> Any:
    if encoding is Encoding.EVIDENCE_LIST and isinstance(value, list):
        return [_decode_fields(evidence, EVIDENCE_TERMS, prefix) for evidence in value]
    if encoding is Encoding.JSON_TEXT:
        try:
            return json.loads(value)
        except (TypeError, ValueError, RecursionError):
            raise InvalidInput("A memory's metadata in the file is not JSON.") from None
    return value


def from_versions(
    versions: Iterable[MemoryItem], *, person: str | None = None, proof_path: tuple[int, ...] | None = None
) -> Found:
    """One memory from its versions, in any order. Exact repeats are dropped, as a Caliper receiver would."""
    history: list[MemoryItem] = []
    for version in sorted(versions, key=lambda item: item.version):
        if version not in history[-1:]:
            history.append(version)
    if not history:
        raise InvalidInput("A memory in the file has no versions.")
    if any(a.version == b.version or a.memory_id != b.memory_id for a, b in pairwise(history)):
        raise InvalidInput("A memory's versions in the file do not belong together.")
    return Found(statement_of(history[-1]), tuple(history), person, proof_path)
