"""What an export is written from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import NAMESPACE_URL, uuid5

from ..errors import NotFound
from ..schema import MemoryItem


def derived_urn(*parts: str | int) -> str:
    """The same parts always give the same `urn:uuid:`, whatever characters they hold."""
    return uuid5(NAMESPACE_URL, json.dumps(parts)).urn


@dataclass(frozen=True)
class Snapshot:
    """A learner's record at one moment, already narrowed to what the grant may see."""

    learner_id: str
    """Never exported: it may be an e-mail address."""
    learner_urn: str
    issuer_id: str
    created_at: datetime
    purpose: str
    partial: bool
    histories: Sequence[Sequence[MemoryItem]]
    """Each memory's visible versions, oldest first. The last is current, and the numbers may have gaps."""

    def __post_init__(self) -> None:
        if not self.histories:  # a CLR with no credentials is not valid
            raise NotFound("There is nothing to export: this grant sees no memories.")

    def memory_urn(self, item: MemoryItem) -> str:
        """Derived, because a memory's own id need not be a URI and is unique only within its record."""
        return derived_urn("memory", self.learner_urn, item.memory_id)
