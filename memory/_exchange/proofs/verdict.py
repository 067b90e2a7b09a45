"""What checking a credential can find, and whether it is within its dates."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from ..._base.validation import shorten
from ..vocabulary import as_list

CLOCK_SKEW = timedelta(days=1)
_STARTS = ("validFrom", "issuanceDate", "nbf")
_ENDS = ("validUntil", "expirationDate", "exp", "expires")


class ProofStatus(StrEnum):
    VALID = "valid"
    UNSIGNED = "unsigned"
    EXPIRED = "expired"
    """Outside its dates, with no failed proof. It has a signer only if a proof held."""
    UNCHECKED = "unchecked"
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    """About one credential only: a valid record can hold a failed one."""

    status: ProofStatus
    signer: str | None = None
    """The key whose signature held, as a DID or a JWK thumbprint URI. Never a name that the file claims."""
    detail: str = ""
    embedded: tuple["Verdict", ...] = ()
    """One for each entry of `credentialSubject.verifiableCredential`, in order."""


class Failed(Exception):
    """The proof is wrong, or the file says more than was signed. The message is the verdict's detail."""


class Unchecked(Exception):
    """The proof may be right or wrong. The message is the verdict's detail."""


def quoted(value: object) -> str:
    """A stranger's value, made short and safe to print."""
    return shorten(repr(value), 100)


def lapse(nodes: list[Any], now: datetime) -> str | None:
    """Why it is not in force, going by the dates on these nodes: a credential, its proofs, a JWT's claims."""
    for end in _dates(nodes, _ENDS):
        if end < now:
            return f"It expired on {end.date()}."
    for start in _dates(nodes, _STARTS):
        if start - now > CLOCK_SKEW:
            return f"It is not valid until {start.date()}."
    return None


def _dates(nodes: list[Any], keys: tuple[str, ...]) -> Iterator[datetime]:
    for node in nodes:
        for key in keys if isinstance(node, dict) else ():
            for value in as_list(node.get(key)):
                yield _moment(value.get("@value") if isinstance(value, dict) else value, key)


def _moment(value: Any, key: str) -> datetime:
    try:
        if key in ("exp", "nbf"):
            return datetime.fromtimestamp(float(value), UTC)
        moment = datetime.fromisoformat(value.upper())
    except (AttributeError, OSError, OverflowError, TypeError, ValueError):
        raise Unchecked(f"Its {key} {quoted(value)} is not a date, so it may have expired.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
