"""Tidies a record on the learner's behalf. Each step is checked again as it commits."""

import json
import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from .._base.model_clients import ask
from .._base.sensitive_text import gives_orders, holds_secret, is_sensitive
from .._base.validation import printable
from .._base.words import terms
from .._gate.gate import Gate, Host
from .._gate.transaction import Transaction
from .._gate.view import View
from ..errors import ModelError
from ..schema import Action, Change, Decision, MemoryItem, Status, end_of, is_guess, is_overdue
from .conflicts import Relation, is_vaguer, last_affirmed
from .disputes import Choice, Dispute, open_disputes, released, settle
from .neighbours import neighbours
from .writer import PAST_DEADLINE, Writer, merge, supersede

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

log = logging.getLogger("memory.writing")

_EXPLAIN = """Two notes about a learner disagreed, and one was kept. The user gives you both and the rule, as JSON data.
Explain the choice to the learner, who is 14, in one short, kind sentence. Do not repeat what either note says."""
_LONGEST_EXPLANATION = 240
REFLECTION = "reflection"
STALE_DISPUTE = timedelta(days=14)
FADE_PERIOD = timedelta(days=30)
FADE_FACTOR = 0.75
FORGET_BELOW = 0.2

Step = Callable[[Transaction], tuple[Action, MemoryItem]]


class Explanation(BaseModel):
    """Why one note was kept."""

    explanation: str


class Judge:
    def __init__(self, model: "BaseChatModel") -> None:
        self._model = model

    def explain(self, kept: MemoryItem, dropped: MemoryItem, rule: str) -> str | None:
        try:
            case = json.dumps({"kept": kept.content, "set_aside": dropped.content, "rule": rule}, ensure_ascii=False)
            text = " ".join(printable(ask(self._model, Explanation, _EXPLAIN, case).explanation).split())
        except ModelError as error:
            log.warning("A dispute was explained without the model. %s", error)
            return None
        # A reason that quoted one side would outlive its erasure, and show it to those who see only the other.
        quotes = set(terms(text)) & (set(terms(kept.content)) ^ set(terms(dropped.content)))
        unfit = quotes or holds_secret(text) or gives_orders(text) or is_sensitive(text)
        return None if unfit or not 0 < len(text) <= _LONGEST_EXPLANATION else text


class Reflector:
    def __init__(self, gate: Gate, writer: Writer, judge: Judge | None) -> None:
        self._gate = gate
        self._writer = writer
        self._judge = judge

    def reflect(self, learner_id: str) -> list[Decision]:
        host = Host(learner_id, REFLECTION)
        decisions: list[Decision] = []
        if not self._gate.read_bookkeeping(learner_id, lambda view: view.settings.memory_enabled):
            return decisions
        if self._gate.read_bookkeeping(learner_id, _stale):
            for dispute in self._gate.read(host, "disputes", lambda view: released(view, _stale(view))):
                decisions += self._gate.write(host, "reflect", partial(_settle, dispute, *self._verdict(dispute)))
        untidy = self._gate.read_bookkeeping(
            learner_id, lambda v: [e.item.memory_id for e in v.entries() if self._step(v, e.item)]
        )
        for memory_id in untidy:
            decisions += self._gate.write(host, "reflect", partial(self._tidy, memory_id))
        return decisions

    def _verdict(self, dispute: Dispute) -> tuple[Choice, str]:
        current, disputed = dispute.current, dispute.disputed
        choice: Choice = "disputed" if _support(disputed) > _support(current) else "current"
        kept, dropped = (current, disputed) if choice == "current" else (disputed, current)
        rule = (
            "The one with more behind it was kept."
            if _support(kept) > _support(dropped)
            else "The earlier one was kept."
        )
        explanation = self._judge.explain(kept, dropped, rule) if self._judge else None
        return (
            choice,
            f"Nobody said which was right for two weeks. {explanation or rule} Restore the other if that is wrong.",
        )

    def _tidy(self, memory_id: str, transaction: Transaction) -> list[Decision]:
        entry = transaction.entry(memory_id)
        step = self._step(transaction, entry.item) if entry else None
        return [_decision(*step(transaction))] if step else []

    def _step(self, view: View, item: MemoryItem) -> Step | None:
        if item.status is Status.DISPUTED:
            return self._orphaned(view, item)
        if item.status is not Status.ACTIVE:
            return None
        if item.due and is_overdue(item, view.now):
            return partial(
                _revise,
                item,
                Action.EXPIRE,
                Change.RETIRED,
                PAST_DEADLINE,
                {"status": Status.EXPIRED, "valid_to": item.valid_to or end_of(item.due)},
            )
        return self._overlap(view, item) or _fading(view, item)

    def _orphaned(self, view: View, item: MemoryItem) -> Step | None:
        """What it disagreed with is gone."""
        if (rival := view.entry(item.conflicts_with)) and rival.item.status is Status.ACTIVE:
            return None
        if others := [other for other, _ in self._writer.related(view, item) if other.status is Status.ACTIVE]:
            reason = "The disagreement is over: another memory now covers this."
            return lambda t: (Action.SUPERSEDE, supersede(t, item, others[-1], reason, at=item.valid_from))
        reason = "Nothing disagrees with it any more."
        return partial(
            _revise, item, Action.ACCEPT, Change.CONFIRMED, reason, {"status": Status.ACTIVE, "conflicts_with": None}
        )

    def _overlap(self, view: View, item: MemoryItem) -> Step | None:
        """Agents that cannot see each other's memories may have written the same thing, or opposite things."""
        for other, relation in self._writer.related(view, item):
            if other.memory_id == item.memory_id or other.status is not Status.ACTIVE:
                continue
            if relation is Relation.SAME and _is_the_copy(view, item, other):
                return partial(_absorb, item, other)
            if relation is Relation.CHANGED and _rank(view, item, newest=True) < _rank(view, other, newest=True):
                return partial(_replace, item, other)
            if relation is Relation.CONTRADICTS and _rank(view, item, newest=False) < _rank(view, other, newest=False):
                reason = "Another memory says otherwise, and stays until you say which is right."
                fields = {"status": Status.DISPUTED, "conflicts_with": other.memory_id}
                return partial(_revise, item, Action.DISPUTE, Change.DISPUTED, reason, fields)
        fuller = [
            o
            for o in neighbours(view, item, self._writer.properties)
            if o.status is Status.ACTIVE and is_vaguer(item, o)
        ]
        if len(fuller) == 1 and _interchangeable(view, item, fuller[0]) and is_guess(fuller[0]) <= is_guess(item):
            return partial(_absorb, item, fuller[0])
        return None


def _stale(view: View) -> list[Dispute]:
    return [dispute for dispute in open_disputes(view) if view.now - dispute.disputed.updated_at >= STALE_DISPUTE]


def _support(item: MemoryItem) -> tuple[bool, int]:
    return not is_guess(item), len(item.evidence)


def _settle(dispute: Dispute, choice: Choice, reason: str, transaction: Transaction) -> list[Decision]:
    if dispute not in open_disputes(transaction):
        return []
    winner = settle(transaction, dispute, choice, reason)
    return [Decision(action=Action.SETTLE, memory_id=winner.memory_id, reason=reason, content=winner.content)]


def _rank(view: View, item: MemoryItem, *, newest: bool) -> tuple[bool, float, int]:
    """Surer first, then by time. No two memories tie."""
    entry, sign = view.entry(item.memory_id), 1 if newest else -1
    time = last_affirmed(item) if newest else item.created_at
    return not is_guess(item), sign * time.timestamp(), sign * (entry.position if entry else 0)


def _interchangeable(view: View, item: MemoryItem, other: MemoryItem) -> bool:
    """Nobody loses sight of anything if `item` goes into `other`: no agent holds a key to it."""
    entry = view.entry(item.memory_id)
    same_place = (item.category, item.subject) == (other.category, other.subject)
    same_source = is_guess(item) or item.source_type is other.source_type
    return same_place and same_source and entry is not None and entry.alias is None and not item.metadata


def _is_the_copy(view: View, item: MemoryItem, other: MemoryItem) -> bool:
    return _interchangeable(view, item, other) and _rank(view, item, newest=False) < _rank(view, other, newest=False)


def _absorb(copy: MemoryItem, keeper: MemoryItem, transaction: Transaction) -> tuple[Action, MemoryItem]:
    kept = merge(transaction, keeper, copy, "Another memory said the same, so the two were joined.")
    supersede(transaction, copy, kept, "Another memory says the same, so the two were joined.", at=copy.valid_from)
    return Action.MERGE, kept


def _replace(old: MemoryItem, new: MemoryItem, transaction: Transaction) -> tuple[Action, MemoryItem]:
    return Action.SUPERSEDE, supersede(
        transaction, old, new, "Something newer or surer says otherwise.", at=new.valid_from
    )


def _fading(view: View, item: MemoryItem) -> Step | None:
    periods = (view.now - item.updated_at) // FADE_PERIOD
    if not is_guess(item) or periods < 1:
        return None
    confidence = round(item.confidence * FADE_FACTOR**periods, 3)
    if confidence < FORGET_BELOW:
        fields = {"confidence": confidence, "status": Status.EXPIRED, "valid_to": view.now}
        return partial(
            _revise, item, Action.EXPIRE, Change.FADED, "Nothing ever backed this guess up, so it was dropped.", fields
        )
    reason = "Nothing has backed this guess up lately, so it counts for less."
    return partial(_revise, item, Action.FADE, Change.FADED, reason, {"confidence": confidence})


def _revise(
    item: MemoryItem, action: Action, change: Change, reason: str, fields: Mapping[str, Any], transaction: Transaction
) -> tuple[Action, MemoryItem]:
    return action, transaction.revise(item.memory_id, change, reason, **fields)


def _decision(action: Action, item: MemoryItem) -> Decision:
    return Decision(action=action, memory_id=item.memory_id, reason=item.reason, content=item.content)
