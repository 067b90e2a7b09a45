"""LangGraph's store interface, as seen through one grant."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp

from ._base.store_filters import Namespace
from ._extraction.candidate import Candidate
from ._gate.maturity import Breach
from ._gate.view import View
from ._recall.briefing import Briefing, Wanted, brief
from ._writing import inbox, key_value
from ._writing.observing import as_queued
from ._writing.questions import Question
from .grants import Grant
from .schema import Decision
from .service import PortableMemoryService, parts_of

__all__ = ["ScopedStore"]

_RETRIES_PER_TURN = 3
_MAX_WORDINGS = 2_000


class ScopedStore(BaseStore):
    """One learner's active memories under `("memories", learner_id)`. Each operation passes the gate on its own.

    A put on an existing key adds a version. A delete takes the memory out of use and keeps its history.
    """

    def __init__(self, service: PortableMemoryService, grant: Grant, *, purpose: str | None = None) -> None:
        self.service = service
        self.grant = grant
        self._purpose = purpose

    @property
    def namespace(self) -> Namespace:
        return (key_value.ROOT, key_value.learner_label(self.grant.learner_id))

    def recall(self, message: str) -> str:
        """The fenced block for a prompt: standing needs, what bears on the message, and the last lesson."""
        return self._recall(message, Wanted()).block

    # What a `Turn` does to the record.

    def _recall(self, message: str, wanted: Wanted) -> Briefing:
        engine = parts_of(self.service).engine
        return parts_of(self.service).gate.read(
            self.grant, "search", lambda v: brief(v, engine, message, wanted), purpose=self._purpose
        )

    def _now(self) -> datetime:
        return parts_of(self.service).clock()

    def _require_on(self) -> None:
        self.service.settings.get(self.grant.learner_id).require_on()

    def _preview(self, text: str, at: datetime, context: Sequence[Any]) -> list[Candidate]:
        read = parts_of(self.service).observer.preview(text, self.grant, at, context)
        return [found for found in read.candidates if not found.unsure]

    def _hear(self, text: str, at: datetime, message_id: str | None, context: Sequence[Any]) -> None:
        self._withdraw(text, message_id)
        parts_of(self.service).observer.hear(text, self.grant, at, message_id, context)

    def _observe(self, text: str, at: datetime, message_id: str | None, context: Sequence[Any]) -> list[Decision]:
        self._withdraw(text, message_id)
        return parts_of(self.service).observer.observe(text, self.grant, at, message_id, context)

    def _withdraw(self, text: str, message_id: str | None) -> None:
        """A message may have been queued before it had its id, or before a graph redacted it. Only this one counts."""
        gate, grant = parts_of(self.service).gate, self.grant
        for job in gate.read_bookkeeping(grant.learner_id, inbox.waiting):
            same_id, same_text = job.message_id == message_id, job.text == as_queued(text)
            if job.grant_id == grant.grant_id and not job.failures and same_id != same_text:
                gate.write(grant, "queue", partial(inbox.remove, job=job))

    def _resume(self) -> None:
        parts_of(self.service).observer.resume(self.grant.learner_id)

    def _retry(self) -> list[Decision]:
        """Reads a few waiting messages. What came of another agent's is not for this one to know."""
        read = parts_of(self.service).observer.drain(self.grant.learner_id, limit=_RETRIES_PER_TURN)
        return [decision for job, made in read if job.grant_id == self.grant.grant_id for decision in made]

    def _question(self) -> Question | None:
        return parts_of(self.service).questions.question(self.grant)

    def _questions(self) -> list[Question]:
        """Asked or not. They are only for comparing with a reply, so the look is not audited."""
        return parts_of(self.service).questions.open_questions(self.grant)

    def _asked(self, memory_id: str) -> None:
        parts_of(self.service).questions.asked(self.grant, memory_id)

    def _answer(self, memory_id: str, text: str) -> Decision | None:
        return parts_of(self.service).questions.answer(self.grant, memory_id, text)

    def _rate(self, session_id: str, thumbs: str, turn_id: str) -> None:
        self.service.episodes._rate_session(session_id, self.grant, thumbs=thumbs, turn_id=turn_id)

    def _wordings(self, memory_ids: Sequence[str] | None) -> dict[str, str]:
        """Of these memories, or with None of the newest."""

        def work(view: View) -> dict[str, str]:
            entries = view.entries(newest_first=True) if memory_ids is None else map(view.entry, memory_ids)
            return {entry.item.memory_id: entry.item.content for entry in islice(entries, _MAX_WORDINGS) if entry}

        return parts_of(self.service).gate.read_unaudited(self.grant, work)

    def _record(self, session_id: str, turns: object, canvases: object, breaches: Iterable[Breach]) -> None:
        self.service.episodes._append(session_id, turns, self.grant, None, canvases, breaches)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        gate, grant, purpose = parts_of(self.service).gate, self.grant, self._purpose
        if isinstance(op, GetOp):
            return gate.read(grant, "get", lambda view: key_value.get(view, op), purpose=purpose)
        if isinstance(op, SearchOp):
            return gate.read(
                grant, "search", lambda view: key_value.search(view, parts_of(self.service).engine, op), purpose=purpose
            )
        if isinstance(op, PutOp):
            operation = "delete" if op.value is None else "add"
            return gate.write(
                grant,
                operation,
                lambda transaction: key_value.put(transaction, op, parts_of(self.service).writer),
                purpose=purpose,
            )
        return gate.read(grant, "list_namespaces", lambda view: key_value.list_namespaces(view, op), purpose=purpose)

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
