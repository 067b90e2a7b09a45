"""LangGraph's store interface, as seen through one grant."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp

from ._base.store_filters import Namespace
from ._gate.view import View
from ._recall.briefing import Wanted, brief
from ._writing import key_value
from .grants import Grant
from .service import PortableMemoryService, parts_of

__all__ = ["ScopedStore"]

T = TypeVar("T")


class ScopedStore(BaseStore):
    """What `grant` shows of one learner's active memories, for `purpose`. Each operation passes the gate on its own.

    A put on an existing key adds a version. A delete takes the memory out of use and keeps its history.
    """

    def __init__(self, service: PortableMemoryService, grant: Grant, *, purpose: str | None = None) -> None:
        self.service = service
        self.grant = grant
        self._purpose = purpose
        self._parts = parts_of(service)

    @property
    def namespace(self) -> Namespace:
        """Where the memories are: `("memories", learner_id)`."""
        return (key_value.ROOT, key_value.learner_label(self.grant.learner_id))

    def recall(self, message: str) -> str:
        """The fenced block for a prompt: standing needs, what bears on `message`, and the last lesson."""
        return self._read("search", lambda view: brief(view, self._parts.engine, message, Wanted())).block

    def _read(self, operation: str, work: Callable[[View], T]) -> T:
        return self._parts.gate.read(self.grant, operation, work, purpose=self._purpose)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._read("get", lambda view: key_value.get(view, op))
        if isinstance(op, SearchOp):
            return self._read("search", lambda view: key_value.search(view, self._parts.engine, op))
        if isinstance(op, PutOp):
            put = partial(key_value.put, op=op, writer=self._parts.writer)
            operation = "delete" if op.value is None else "add"
            return self._parts.gate.write(self.grant, operation, put, purpose=self._purpose)
        return self._read("list_namespaces", lambda view: key_value.list_namespaces(view, op))

    # BaseStore refuses a period in a label, and a learner's id may be an e-mail address. These escape it first.

    def _escaped(self, namespace: Namespace) -> Namespace:
        if tuple(namespace[1:2]) == (self.grant.learner_id,):
            return (namespace[0], self.namespace[1], *namespace[2:])
        return tuple(namespace)

    def get(self, namespace: Namespace, key: str, **options: Any) -> Item | None:
        return super().get(self._escaped(namespace), key, **options)

    def search(self, namespace_prefix: Namespace, /, **options: Any) -> list[SearchItem]:
        return super().search(self._escaped(namespace_prefix), **options)

    def put(self, namespace: Namespace, key: str, value: Mapping[str, Any], index: Any = None, **options: Any) -> None:
        super().put(self._escaped(namespace), key, value, index, **options)

    def delete(self, namespace: Namespace, key: str) -> None:
        super().delete(self._escaped(namespace), key)

    def list_namespaces(self, *, prefix: Namespace | None = None, **options: Any) -> list[Namespace]:
        return super().list_namespaces(prefix=prefix and self._escaped(prefix), **options)

    async def aget(self, *arguments: Any, **options: Any) -> Item | None:
        return await asyncio.to_thread(self.get, *arguments, **options)

    async def asearch(self, *arguments: Any, **options: Any) -> list[SearchItem]:
        return await asyncio.to_thread(self.search, *arguments, **options)

    async def aput(self, *arguments: Any, **options: Any) -> None:
        await asyncio.to_thread(self.put, *arguments, **options)

    async def adelete(self, *arguments: Any, **options: Any) -> None:
        await asyncio.to_thread(self.delete, *arguments, **options)

    async def alist_namespaces(self, **options: Any) -> list[Namespace]:
        return await asyncio.to_thread(self.list_namespaces, **options)
