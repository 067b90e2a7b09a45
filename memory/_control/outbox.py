"""Notices that wait for delivery, stored in the commit that caused them, and posted as Standard Webhooks."""

import hmac
import logging
import uuid
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

from .._base.validation import Clock, Id, Moment, Value, as_utc
from .._gate.row_layout import Documents, dump_row, parse_row
from .._gate.transaction import Transaction
from ..errors import InvalidInput

Happening = Literal["corrected", "withdrawn", "erased", "cleared", "learner_erased", "narrowed", "revoked"]
_TIMEOUT_SECONDS = 10
_MAX_URL_LENGTH = 2_000
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Notice(Value):
    """It holds ids and no text: a recipient that may still read the memory reads it again."""

    notice_id: str
    """The same in every retry."""
    event: Happening
    """`withdrawn` is a memory that the learner rejected or restricted."""
    agent_id: str
    learner_id: str
    grant_id: str | None
    memory_ids: list[str]
    """Those that this recipient had received. Empty when the event is about the whole grant or record."""
    at: Moment


class Webhook(Value):
    webhook_id: str
    agent_id: Id
    url: str
    created_at: Moment
    secret: str | None = None
    """Given once, at registration."""
    waiting: int = 0
    """Notices that it has not accepted yet."""


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = bool(parts.hostname) and parts.port != 0 and not parts.username
        usable &= parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
        usable &= len(url) <= _MAX_URL_LENGTH and url.isascii() and url.isprintable() and " " not in url
    except (ValueError, TypeError, AttributeError):
        usable = False
    if not usable:
        raise InvalidInput("A webhook needs an https address with no password in it. Only loopback may use http.")
    return url


def shown_secret(key: bytes) -> str:
    return f"whsec_{b64encode(key).decode()}"


def post(url: str, key: bytes, notice: Notice, now: datetime) -> None:
    """Raises unless the answer is 2xx. A redirect is not followed."""
    import httpx

    body, timestamp = notice.model_dump_json(), str(int(now.timestamp()))
    signature = hmac.digest(key, f"{notice.notice_id}.{timestamp}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.notice_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()


log = logging.getLogger("memory.control")

_OUTBOX = "outbox"
_RETRY_AFTER = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360))

Sender = Callable[[Notice], object]


class Delivery(Value):
    key: str
    target: str
    notices: tuple[Notice, ...]
    due: Moment
    tries: int = 0


class Outbox:
    def __init__(self, documents: Documents, clock: Clock) -> None:
        self._documents = documents
        self._clock = clock

    def add(self, transaction: Transaction, target: str, notices: Sequence[Notice]) -> None:
        parcel = Delivery(key=uuid.uuid4().hex, target=target, notices=notices, due=transaction.now)
        transaction.put_document(_OUTBOX, parcel.key, dump_row(parcel))

    def parcels(self) -> list[Delivery]:
        parcels = (parse_row(Delivery, row) for row in self._documents.all(_OUTBOX))
        return sorted(parcels, key=lambda parcel: parcel.notices[0].at)

    def remove(self, parcel: Delivery) -> None:
        self._documents.change(_OUTBOX, parcel.key, lambda _: None)

    def deliver(self, senders: Mapping[str, Sender]) -> int:
        """Sends what is due. After one failure a target is left alone until the next round."""
        delivered = 0
        failing: set[str] = set()
        for parcel in self.parcels():
            if parcel.target in senders.keys() - failing and self._claim(parcel):
                try:
                    for notice in parcel.notices:
                        senders[parcel.target](notice)
                except Exception as error:  # noqa: BLE001 - whatever went wrong, it is tried again
                    log.warning("A notice was not accepted, and will be sent again: %s.", type(error).__name__)
                    failing.add(parcel.target)
                else:
                    self.remove(parcel)
                    delivered += len(parcel.notices)
        return delivered

    def _claim(self, parcel: Delivery) -> bool:
        """Schedules the retry before sending, which also keeps other workers off it."""
        now = as_utc(self._clock())
        if parcel.due > now:
            return False
        pause = _RETRY_AFTER[min(parcel.tries, len(_RETRY_AFTER) - 1)]
        mine = dump_row(parcel.replace(due=now + pause, tries=parcel.tries + 1))
        return self._documents.change(_OUTBOX, parcel.key, partial(_swap, dump_row(parcel), mine)) is mine


def _swap(old: dict[str, Any], new: dict[str, Any], row: dict[str, Any] | None) -> dict[str, Any] | None:
    return new if row == old else row
