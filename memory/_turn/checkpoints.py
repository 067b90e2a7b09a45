"""A LangGraph checkpointer inside the learner's record."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
)

from .._base.validation import check_id
from .._control.saved_threads import CHECKPOINTS, pack, unpack
from .._gate.view import View
from ..service import PortableMemoryService, parts_of

State = dict[str, Any]


class RecordCheckpointer(BaseCheckpointSaver[int]):
    """One learner's threads, on any backend: private to them, backed up and erased with them.

    It keeps only a thread's latest state, with secrets taken out, so there is no time travel.
    """

    def __init__(self, service: PortableMemoryService, learner_id: str) -> None:
        super().__init__()
        self._gate = parts_of(service).gate
        self._learner_id = check_id(learner_id, "learner id")
        self._loaded_in: dict[str, str | None] = {}

    def thread_ids(self) -> Sequence[str]:
        """The most recently used first."""
        rows = self._gate.read_bookkeeping(self._learner_id, lambda view: view.rows(CHECKPOINTS)).values()
        return [row["thread_id"] for row in sorted(rows, key=lambda row: row["at"], reverse=True) if not row["ns"]]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread_id, namespace = _place(config)

        def load(view: View) -> State | None:
            self._loaded_in[thread_id] = view.epoch
            return view.row(CHECKPOINTS, view.digest("thread", thread_id, namespace))

        row = self._gate.read_bookkeeping(self._learner_id, load)
        state = unpack(row) if row else {}
        if "checkpoint" not in state or get_checkpoint_id(config) not in (None, state["checkpoint"]["id"]):
            return None
        checkpoint = state["checkpoint"]
        writes = [(task, channel, value) for of, task, _, channel, value in state["writes"] if of == checkpoint["id"]]
        return CheckpointTuple(_config(config, checkpoint), checkpoint, state["metadata"], None, writes)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        configs: Sequence[RunnableConfig] = (
            [config] if config else [{"configurable": {"thread_id": thread_id}} for thread_id in self.thread_ids()]
        )
        found = [
            saved
            for saved in map(self.get_tuple, configs)
            if saved
            and all(saved.metadata.get(name) == value for name, value in (filter or {}).items())
            and (before is None or saved.checkpoint["id"] < (get_checkpoint_id(before) or ""))
        ]
        return iter(found[:limit])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        def edit(state: State) -> State:
            # A step's writes may arrive before its checkpoint does. Ids sort by time.
            writes = [write for write in state["writes"] if write[0] >= checkpoint["id"]]
            return {"checkpoint": checkpoint, "metadata": metadata, "writes": writes}

        self._change(config, edit)
        return _config(config, checkpoint)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        def edit(state: State) -> State:
            new = [
                (get_checkpoint_id(config), task_id, WRITES_IDX_MAP.get(channel, number), channel, value)
                for number, (channel, value) in enumerate(writes)
            ]
            return {**state, "writes": [*{tuple(write[:3]): write for write in (*state["writes"], *new)}.values()]}

        self._change(config, edit)

    def delete_thread(self, thread_id: str) -> None:
        def remove(view: View) -> bool:
            keys = [key for key, row in view.rows(CHECKPOINTS).items() if row["thread_id"] == thread_id]
            return view.keep_aside(CHECKPOINTS, dict.fromkeys(keys))

        self._until_stored(remove)

    def _change(self, config: RunnableConfig, edit: Callable[[State], State]) -> None:
        thread_id, namespace = _place(config)

        def store(view: View) -> bool:
            if self._loaded_in.get(thread_id) not in (None, view.epoch):
                return True  # something was erased during this run, and its state might bring that back
            key = view.digest("thread", thread_id, namespace)
            row = view.row(CHECKPOINTS, key)
            state = pack(edit(unpack(row) if row else {"writes": []}))
            return view.keep_aside(
                CHECKPOINTS, {key: {"thread_id": thread_id, "ns": namespace, "at": view.now.isoformat(), **state}}
            )

        self._until_stored(store)

    def _until_stored(self, work: Callable[[View], bool]) -> None:
        while not self._gate.read_bookkeeping(self._learner_id, work):
            continue  # another process wrote to the record meanwhile

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(self.list, config, **options):
            yield saved

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        return await asyncio.to_thread(self.put, *arguments, **options)

    async def aput_writes(self, *arguments: Any, **options: Any) -> None:
        await asyncio.to_thread(self.put_writes, *arguments, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)


def _place(config: RunnableConfig) -> tuple[str, str]:
    return str(config["configurable"]["thread_id"]), config["configurable"].get("checkpoint_ns", "")


def _config(config: RunnableConfig, checkpoint: Checkpoint) -> RunnableConfig:
    thread_id, namespace = _place(config)
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint["id"]}}
