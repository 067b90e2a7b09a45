"""`service.notifications`: tells earlier recipients of a revocation, a correction or an erasure."""

import logging
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from .._base.validation import Clock, check_id
from .._gate.gate import Caller, Gate
from .._gate.policy import LEARNER_ONLY
from .._gate.row_layout import dump_row, parse_row
from .._gate.transaction import Transaction
from ..errors import InvalidInput, NotFound
from ..grants import LEARNER, Grant
from .audit_log import of
from .outbox import Happening, Notice, Outbox, Sender, Webhook, check_url, post, shown_secret

log = logging.getLogger("memory.control")

T = TypeVar("T")

_TARGETS = "webhooks"
_IN_PROCESS = ""
"""The address of a durable subscriber."""
_MAX_TARGETS = 50  # each may add a row to the commit that causes a notice
_IDS_PER_NOTICE = 2_000


class Tell(Protocol):
    def __call__(self, event: Happening, *, memory_ids: Sequence[str] = (), grants: Sequence[Grant] = ()) -> None:
        """Addresses whoever received one of these memories, or holds one of these grants."""


class Notifications:
    """For the host only."""

    def __init__(self, gate: Gate, clock: Clock) -> None:
        self._gate = gate
        self._clock = clock
        self._outbox = Outbox(gate.documents, clock)
        self._subscribers: dict[object, tuple[str | None, Sender]] = {}
        self._durable: dict[str, Sender] = {}

    def subscribe(self, callback: Sender, *, agent_id: str | None = None) -> Callable[[], object]:
        """Calls back after each commit in this process, for one agent or all. Call the result to stop."""
        self._subscribers[token := object()] = (agent_id, callback)
        return partial(self._subscribers.pop, token, None)

    def _subscribe_durably(self, agent_id: str, callback: Sender) -> None:
        """From now on any process stores this agent's notices, until a `deliver` where the callback accepts them."""
        target_id = self._gate.keyring.digest("mailbox", agent_id)
        self._durable[target_id] = callback
        if self._gate.documents.get(_TARGETS, target_id) is None:
            self._register(target_id, agent_id, _IN_PROCESS)

    def register_webhook(self, agent_id: str, url: str) -> Webhook:
        webhook = self._register(uuid.uuid4().hex, agent_id, check_url(url))
        return webhook.replace(secret=shown_secret(self._key(webhook)))

    def webhooks(self) -> list[Webhook]:
        parcels = self._outbox.parcels()
        return [
            target.replace(waiting=sum(len(p.notices) for p in parcels if p.target == target.webhook_id))
            for target in self._targets()
            if target.url != _IN_PROCESS
        ]

    def remove_webhook(self, webhook_id: str) -> None:
        """What still waits for it is dropped."""
        if self._gate.documents.get(_TARGETS, check_id(webhook_id, "webhook id")) is None:
            raise NotFound("There is no webhook with that id. List the webhooks to see their ids.")
        self._gate.documents.change(_TARGETS, webhook_id, lambda _: None)
        for parcel in self._outbox.parcels():
            if parcel.target == webhook_id:
                self._outbox.remove(parcel)

    def deliver(self) -> int:
        """Sends the notices that are due, and counts those accepted. The worker calls it."""
        posters = {t.webhook_id: partial(self._post, t) for t in self._targets() if t.url != _IN_PROCESS}
        return self._outbox.deliver({**posters, **self._durable})

    def _edit(
        self, grant: Grant, operation: str, memory_id: str, edit: Callable[[Transaction], T], purpose: str | None = None
    ) -> T:
        """An explicit change to one memory. Recipients hear of it only if it made a new version."""

        def work(transaction: Transaction, tell: Tell) -> T:
            before = transaction.entry(memory_id)
            result, after = edit(transaction), transaction.entry(memory_id)
            if after and after != before:
                tell("withdrawn" if after.item.status in LEARNER_ONLY else "corrected", memory_ids=[memory_id])
            return result

        return self._write(grant, operation, work, purpose)

    def _write(
        self, caller: Caller, operation: str, work: Callable[[Transaction, Tell], T], purpose: str | None = None
    ) -> T:
        """A write through the gate whose notices are stored in its own commit."""

        def telling(transaction: Transaction) -> tuple[T, list[Notice]]:
            notices: list[Notice] = []

            def tell(event: Happening, *, memory_ids: Sequence[str] = (), grants: Sequence[Grant] = ()) -> None:
                targets = self._targets()
                made = _address(transaction, event, memory_ids, grants) if targets or self._subscribers else []
                for target in targets:
                    if theirs := [notice for notice in made if notice.agent_id == target.agent_id]:
                        self._outbox.add(transaction, target.webhook_id, theirs)
                notices.extend(made)

            return work(transaction, tell), notices

        result, notices = self._gate.write(caller, operation, telling, purpose=purpose)
        for notice in notices:
            for agent_id, callback in list(self._subscribers.values()):
                try:
                    if agent_id in (None, notice.agent_id):
                        callback(notice)
                except Exception as error:  # noqa: BLE001 - the change is committed, whatever a listener does
                    log.warning("A subscriber failed with %s.", type(error).__name__)
        return result

    def _register(self, target_id: str, agent_id: str, url: str) -> Webhook:
        if len(self._targets()) >= _MAX_TARGETS:
            raise InvalidInput(f"There can be at most {_MAX_TARGETS} webhooks. Remove one first.")
        target = Webhook(webhook_id=target_id, agent_id=agent_id, url=url, created_at=self._clock())
        self._gate.documents.change(_TARGETS, target_id, lambda _: dump_row(target))
        return target

    def _targets(self) -> list[Webhook]:
        targets = (parse_row(Webhook, row) for row in self._gate.documents.all(_TARGETS))
        return sorted(targets, key=lambda target: target.created_at)

    def _key(self, webhook: Webhook) -> bytes:
        return self._gate.keyring.derive("webhook", webhook.webhook_id)

    def _post(self, webhook: Webhook, notice: Notice) -> None:
        post(webhook.url, self._key(webhook), notice, self._clock())


def _address(
    transaction: Transaction, event: Happening, memory_ids: Sequence[str], grants: Sequence[Grant]
) -> list[Notice]:
    addressed: list[tuple[str, str | None, list[str]]] = [(grant.agent_id, grant.grant_id, []) for grant in grants]
    for recipient in of(transaction) if memory_ids else ():
        if recipient.agent_id not in (LEARNER, transaction.event.agent_id):
            ids = sorted({*memory_ids} & {*recipient.memory_ids})
            parts = (ids[start : start + _IDS_PER_NOTICE] for start in range(0, len(ids), _IDS_PER_NOTICE))
            addressed += ((recipient.agent_id, recipient.grant_id, part) for part in parts)
    return [
        Notice(
            notice_id=uuid.uuid4().hex,
            event=event,
            agent_id=agent_id,
            learner_id=transaction.grant.learner_id,
            grant_id=grant_id,
            memory_ids=ids,
            at=transaction.now,
        )
        for agent_id, grant_id, ids in addressed
    ]
