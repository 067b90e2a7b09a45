"""Whose a thread is. It is one learner's and one agent's, and `ThreadOwner.learner` refuses anyone else.

The owner is written wherever the graph has room: in its state if that is ours, and otherwise as a mark on its messages
and a claim in the store. A mark goes along when a thread is copied; a claim holds when a reply loses its mark or never
comes. Any of them refuses another learner, but only our state can name one, because a client may have sent a mark.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.runtime import get_runtime
from langgraph_sdk.auth.types import StudioUser

from .._base.validation import check_id
from .._gate.gate import Gate
from ..errors import AccessDenied, InvalidInput, StorageError
from .threads import run_setting, saved_thread

MARK = "learner_memory"
"""Our bookkeeping rides in each reply's response metadata under this key, so the state needs none of ours."""
_CLAIMS = "thread_owners"


def marks_on(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [mark for message in messages if isinstance(mark := message.response_metadata.get(MARK), dict)]


@dataclass(frozen=True)
class ThreadOwner:
    gate: Gate
    agent_id: str
    learner_key: str
    fallback: str | None

    def learner(self, state: Mapping[str, Any], *, claims: bool = False) -> str:
        """The authenticated user, else whoever the run names, else the thread's learner, else the fallback."""
        learner_id = str(self._named_by_run() or state.get("learner_id") or self.fallback or "")
        if not learner_id:
            raise InvalidInput(
                f'No learner was named. Pass context={{"{self.learner_key}": "..."}} when you run the graph.'
            )
        owners = {str(one.get("learner_id") or learner_id) for one in (state, *marks_on(state.get("messages", ())))}
        if owners != {learner_id} or (claims and self._claimed_by_another(learner_id)):
            raise AccessDenied("This thread belongs to another learner. Start a new thread.")
        if state.get("agent_id") not in (None, self.agent_id):
            raise AccessDenied("This thread belongs to another tutor. Start a new thread.")
        return learner_id

    def claim(self, names: Sequence[str]) -> None:
        """`names` are those of the thread's messages. It stays its owner's while it holds one that they claimed.

        Without that condition, an id could not be used again after its thread was deleted, or in another checkpointer.
        """
        learner_id, digests = self.learner({}), [self.gate.keyring.digest("mark", name) for name in names]
        if not (digests and (thread := self._thread())):
            return
        mine = {"owner": self.gate.directory.partition(learner_id).name, "marks": list({digests[0], digests[-1]})}

        def take(held: dict[str, Any] | None) -> dict[str, Any]:
            return held if held and held["owner"] != mine["owner"] and {*digests[:-1]} & {*held["marks"]} else mine

        with suppress(StorageError):  # recall reports it
            self.gate.documents.change(_CLAIMS, thread, take, tied_to=learner_id)

    def _claimed_by_another(self, learner_id: str) -> bool:
        with suppress(StorageError):  # recall reports it
            if (thread := self._thread()) and (held := self.gate.documents.get(_CLAIMS, thread)):
                return bool(held["owner"] != self.gate.directory.partition(learner_id).name)
        return False

    def _thread(self) -> str | None:
        saved = saved_thread()
        return saved and f"{self.agent_id} {saved.thread_id}"

    def _named_by_run(self) -> str | None:
        try:
            runtime = get_runtime()
        except RuntimeError:
            raise InvalidInput("Call this inside a graph's node: the run says who the learner is.") from None
        user = runtime.server_info.user if runtime and runtime.server_info else None
        named = run_setting(self.learner_key) if user is None or isinstance(user, StudioUser) else user.identity
        return None if named in (None, "") else check_id(named, "learner id")
