"""The store's format version, and the steps from each version to the next."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from langgraph.store.base import PutOp

from .._base.keys import Keyring
from ..errors import StorageError
from .backend import Backend, Guard, Row, StaleGuard, damaged_row

Migration = Callable[[Backend, Keyring], None]

MIGRATIONS: Sequence[Migration] = ()
"""The first one turns format 1 into 2. Each must be safe to run twice: after a crash, or in two processes at once."""
FORMAT_ROW = (("system", "store"), "format")
UNFINISHED_RESTORE = "restoring"


def format_row(keyring: Keyring, version: int) -> Row:
    return {"version": version, "key": keyring.digest("fingerprint"), "stamp": str(version)}


def check_readable(version: object, what: str) -> int:
    if not isinstance(version, int) or version < 1:
        raise damaged_row()
    if version > len(MIGRATIONS) + 1:
        raise StorageError(
            f"{what} has format {version}, from a newer release; this one reads up to {len(MIGRATIONS) + 1}. "
            "Upgrade portable-learner-memory."
        )
    return version


def check_format(backend: Backend, keyring: Keyring) -> None:
    """Marks a new store with its format and key, brings an older one up to date, and refuses any other."""
    found = backend.row(*FORMAT_ROW)
    if found is None:
        _mark(backend, format_row(keyring, len(MIGRATIONS) + 1), over=None)
        found = backend.row(*FORMAT_ROW) or {}
    version = check_readable(found.get("version"), "The store")
    if UNFINISHED_RESTORE in found:
        raise StorageError("A restore into this store has not finished. Run `learner-memory restore-backup` again.")
    if found.get("key") != keyring.digest("fingerprint"):
        raise StorageError(
            "The store was made with another secret key. Use the secret.key, MEMORY_SECRET_KEY or MEMORY_SECRET_ID "
            "that belongs to it."
        )
    for old, migrate in enumerate(MIGRATIONS[version - 1 :], version):
        migrate(backend, keyring)
        _mark(backend, format_row(keyring, old + 1), over=str(old))


def _mark(backend: Backend, row: Row, *, over: str | None) -> None:
    with suppress(StaleGuard):  # another process got there first
        backend.commit([PutOp(*FORMAT_ROW, row)], [Guard(*FORMAT_ROW, over)])
