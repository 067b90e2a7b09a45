"""A backend that lasts as long as the process."""

import threading
from collections.abc import Iterator, Sequence

from .._base.store_filters import Namespace
from .backend import Backend, Guard, StaleGuard, Stored, Write


class InMemoryBackend(Backend):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[Namespace, dict[str, tuple[Stored, str | None]]] = {}

    def _read(self, namespace: Namespace, keys: Sequence[str]) -> list[Stored]:
        with self._lock:
            rows = self._rows.get(namespace, {})
            return [rows[key][0] for key in keys if key in rows]

    def _scan(self, namespace: Namespace, after: str | None, limit: int | None) -> list[Stored]:
        with self._lock:
            rows = self._rows.get(namespace, {})
            return [rows[key][0] for key in sorted(key for key in rows if after is None or key > after)[:limit]]

    def _apply(self, writes: Sequence[Write], guards: Sequence[Guard], written_at: str) -> None:
        with self._lock:
            for guard in guards:
                _, stamp = self._rows.get(guard.namespace, {}).get(guard.key, (None, None))
                if stamp != guard.stamp:
                    raise StaleGuard
            for write in writes:
                rows = self._rows.setdefault(write.namespace, {})
                if write.text is None:
                    rows.pop(write.key, None)
                else:
                    rows[write.key] = (Stored(write.key, write.text, written_at), write.stamp)
                if not rows:
                    del self._rows[write.namespace]

    def namespaces(self, prefix: Namespace) -> list[Namespace]:
        with self._lock:
            return sorted(namespace for namespace in self._rows if namespace[: len(prefix)] == prefix)

    def everything(self) -> Iterator[tuple[Namespace, Stored]]:
        with self._lock:
            return iter([(namespace, row) for namespace, rows in self._rows.items() for row, _ in rows.values()])
