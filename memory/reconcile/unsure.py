"""Readings that were unsure: the tutor that heard one asks about it once, and takes a yes or a no."""

import re

from memory.access.record import Entry
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.policy import outside_scope
from memory.reconcile import tombstones
from memory.reconcile.writer import TO_ASK, Writer, joined
from memory.schema import DEFAULT_CONFIDENCE, Action, Change, Decision, Evidence, MemoryItem, SourceType, Status
from memory.words import fold

_FILLER = r"(?:\W+(?:it is|i do|i am|that'?s (?:right|true|me|wrong|not \w+)|right|please|pls|thanks|lol|really))*\W*"
_YES = re.compile(rf"\W*(?:ye+(?:s+|a+h?|p)|yup|ya|correct|true|exactly|that'?s right|si|oui|ja){_FILLER}")
_NO = re.compile(rf"\W*(?:no+(?:pe)?|nah|wrong|not really|that'?s (?:wrong|not \w+)|non|nein){_FILLER}")


class UnsureIndex:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def update(self, old: Entry | None, new: Entry | None) -> None:
        if old:
            self.entries.pop(old.item.memory_id, None)
        if new and new.item.status is Status.PENDING and new.item.metadata.get(TO_ASK) and new.item.version == 1:
            self.entries[new.item.memory_id] = new


def own_readings(view: View) -> list[MemoryItem]:
    """Those that this agent made itself, and could still store."""
    return [
        entry.item
        for entry in view.index(UnsureIndex).entries.values()
        if entry.item.author == view.grant.agent_id and not outside_scope(view.grant.scope, view.purpose, entry.label)
    ]


def question(reading: MemoryItem) -> str:
    return f'One thing to check: shall I remember "{reading.content}"? Say yes or no.'


def answered(transaction: Transaction, writer: Writer, reading: MemoryItem, answer: str) -> Decision | None:
    """None unless the answer is a yes. With no plain answer it stays in the learner's inbox."""
    if _NO.fullmatch(fold(answer)):
        tombstones.bury(transaction, reading)
        reason = "You were asked, and said that this is not you."
        transaction.settle_proposal(reading, Change.REJECTED, reason, status=Status.REJECTED)
    if not _YES.fullmatch(fold(answer)):
        return None
    reason, declared = "You were asked, and said that this is right.", SourceType.USER_DECLARED
    item = transaction.settle_proposal(
        reading,
        Change.CONFIRMED,
        reason,
        status=Status.ACTIVE,
        source_type=declared,
        confidence=DEFAULT_CONFIDENCE[declared],
        evidence=joined(reading.evidence, [Evidence(quote=answer[:100], at=transaction.now)]),
        metadata={},
    )
    writer.clear_rivals(transaction, item)
    return Decision(action=Action.SETTLE, memory_id=item.memory_id, reason=reason, content=item.content)
