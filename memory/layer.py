"""A `Turn` as nodes, for a graph whose state is a `MemoryState`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.graph import MessagesState
from pydantic import Field

from memory.checkpoints import RecordCheckpointer
from memory.errors import InvalidInput
from memory.providers import MemoryProviderRegistry
from memory.scopes import Scope
from memory.service import PortableMemoryService
from memory.store import ScopedStore
from memory.turn.compaction import compact
from memory.turn.threads import claimed_zone, find_learner, saved_thread, session_id
from memory.turn.turn import Recalled, Turn

MemoryStatus = Literal["ok", "off", "denied", "failed"]


@dataclass
class LearnerContext:
    learner_id: Annotated[str, Field(title="Learner id", description="Whose memory this thread uses.")] = ""
    time_zone: Annotated[str | None, Field(title="Time zone", description="The learner's, such as Europe/Paris.")] = (
        None
    )


class TurnReport(MessagesState):
    """What a caller gets back from a turn."""

    remembered: NotRequired[list[dict[str, Any]]]
    """One entry for each change that this turn committed: action, memory_id, content and reason."""
    dropped: NotRequired[list[dict[str, str]]]
    """One entry for each thing that was heard and left out: cause and reason."""
    memory_status: NotRequired[MemoryStatus]
    memory_notice: NotRequired[str | None]
    """Why the status is not `ok`, or why something was not stored."""


class MemoryState(TurnReport):
    learner_id: NotRequired[str]
    agent_id: NotRequired[str]
    session_id: NotRequired[str]
    summary: NotRequired[str]
    """What is left of the messages that compaction dropped."""
    recalled_ids: NotRequired[list[str]]
    asked_about: NotRequired[str | None]
    """The id of the disputed memory that the last reply asked about."""


class MemoryLayer:
    """One agent's use of memory in a graph. The agent gets `scope` as its default grant on first meeting a learner."""

    def __init__(
        self,
        service: PortableMemoryService,
        scope: Scope,
        *,
        providers: MemoryProviderRegistry | None = None,
        fallback_learner: str | None = None,
        learner_key: str = "learner_id",
    ) -> None:
        if not isinstance(service, PortableMemoryService) or not isinstance(scope, Scope):
            raise InvalidInput('Memory needs a PortableMemoryService and then a scope, such as Scope(agent_id="...").')
        if providers is not None and getattr(providers, "agent_id", None) != scope.agent_id:
            raise InvalidInput(f"providers must be a MemoryProviderRegistry made with the scope of {scope.agent_id}.")
        if providers and providers._own:
            raise InvalidInput("A graph uses the record directly. Leave PortableMemoryProvider out of its registry.")
        self._providers = providers
        self._learner_key = learner_key
        self._service = service
        self._scope = scope
        self._fallback_learner = fallback_learner

    def learner(self, state: Mapping[str, Any]) -> str:
        """Raises when there is none, or when the thread is another learner's or another agent's."""
        return find_learner(state, self._scope.agent_id, self._fallback_learner, self._learner_key)

    def store(self, state: Mapping[str, Any]) -> ScopedStore:
        return self._turn(state).store

    def _turn(self, state: Mapping[str, Any]) -> Turn:
        messages, session = state.get("messages", ()), state.get("session_id", "")
        return Turn(self._service, self._scope, self.learner(state), messages, session, claimed_zone())

    def begin(self, state: MemoryState) -> dict[str, Any]:
        """The first node. It binds the thread, and queues the message so that a crash in the reply loses nothing."""
        turn = self._turn({**state, "session_id": state.get("session_id") or session_id(state["messages"])})
        update = self._compact(turn.learner_id, turn.session_id, turn.earlier, state.get("summary", ""))
        self._open(turn)
        return {
            "learner_id": turn.learner_id,
            "agent_id": self._scope.agent_id,
            "session_id": turn.session_id,
            "remembered": turn.settle(state.get("asked_about")),
            "dropped": [],
            "asked_about": None,
            "memory_status": "ok",
            "memory_notice": None,
            **update,
        }

    def _compact(self, learner_id: str, session: str, earlier: list[AnyMessage], summary: str) -> dict[str, Any]:
        update = compact(earlier, summary)
        if self._providers and (going := {message.id for message in update.get("messages", ())}):
            dropped = [message for message in earlier if message.id in going]
            update |= _provider_notice(self._providers.on_compress(learner_id, dropped, session_id=session))
        return update

    def _open(self, turn: Turn) -> None:
        """The thread is noted first, so that erasure can find it."""
        thread = saved_thread()
        if thread and not isinstance(thread.checkpointer, RecordCheckpointer):
            with turn.guarded("set-up"):
                if not thread.on_server:
                    self._service.attach_checkpointer(thread.checkpointer)
                self._service._threads.note(turn.learner_id, thread.thread_id, on_server=thread.on_server)
        turn.begin()

    def recall(self, state: Mapping[str, Any], *, may_ask: bool = False) -> Recalled:
        """Call this inside the model's node, so that recalled text never enters the state.

        With `may_ask`, the reply ends with a question about an open dispute, if no tutor has asked it yet.
        """
        return self._recall(self._turn(state), may_ask)

    def _recall(self, turn: Turn, may_ask: bool) -> Recalled:
        recalled = turn.recall(may_ask=may_ask)
        if not self._providers or turn.error:
            return recalled
        with turn.guarded("recall") as trouble:
            where = {"session_id": turn.session_id, "turn_id": (turn.said and turn.said[-1].id) or ""}
            block, failures = self._providers.enrich_turn(turn.learner_id, turn.text, own=recalled.block, **where)
            return recalled._replace(block=block, update=recalled.update | _provider_notice(failures))
        return Recalled("", {"asked_about": None, **trouble})

    def extract(self, state: MemoryState) -> dict[str, Any]:
        """The post-turn node: stores what the learner said about themself, and reports it."""
        turn = self._turn(state)
        report = turn.finish(
            remembered=state.get("remembered", ()),
            recalled_ids=state.get("recalled_ids"),
            asked_about=state.get("asked_about"),
        )
        if not self._providers or not self._scope.can_write or turn.error:
            return report
        with turn.guarded("extraction") as trouble:
            changed = [notice["memory_id"] for notice in report["remembered"] if notice["memory_id"]]
            self._providers.on_memory_write(turn.learner_id, changed, session_id=turn.session_id)
            self._providers.on_turn_complete(turn.learner_id, turn.messages, session_id=turn.session_id)
        return report | trouble


def _provider_notice(failures: Mapping[str, str]) -> dict[str, Any]:
    notice = " ".join(f"The memory provider {name} failed. {why}" for name, why in failures.items())
    return {"memory_notice": notice} if notice else {}
