"""The one `Turn`: `begin`, `settle`, `recall` for each call of the model, and `finish`."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from .._base.sensitive_text import is_off_the_record
from .._extraction.candidate import Candidate
from .._recall.briefing import Wanted
from .._recall.prompt_block import Noted
from .._writing.questions import Question
from ..errors import AccessDenied, ModelError, SwitchedOff, cause_of
from ..schema import Action, Cause, Decision
from ..scopes import Scope
from ..service import PortableMemoryService
from ..store import ScopedStore
from .fenced_model import Briefed, FencedModel, Model
from .threads import learner_messages, split_turn, text_of
from .transcript import breaches, spoken_feedback, tool_results, turns_and_canvases

log = logging.getLogger("memory.turn")

_CONTEXT_MESSAGES = 6


class Recalled(NamedTuple):
    block: str
    update: dict[str, Any]
    """Return this from the node: it reports how recall went."""
    question: Question | None = None

    @property
    def briefed(self) -> Briefed:
        return Briefed(self.block, f"\n\n{self.question.text}" if self.question else "")

    def fence(self, model: Model) -> Model:
        """The model with the block in its prompt, and out of the graph's state and streams."""
        return FencedModel.around(model, lambda _: self.briefed)


class Turn:
    """The last turn of `messages`, under the standing grant that `scope` gets on first meeting the learner.

    Memory never breaks a lesson, so no step raises. What went wrong is in the step's report, and `error` holds it
    until the next step.
    """

    def __init__(
        self,
        service: PortableMemoryService,
        scope: Scope,
        learner_id: str,
        messages: Sequence[AnyMessage],
        session_id: str = "",
        zone: tzinfo | None = None,
    ) -> None:
        self._service, self._scope, self._zone = service, scope, zone
        self.learner_id, self.session_id = learner_id, session_id
        self.earlier, self.messages = split_turn(messages)
        self.said = learner_messages(messages)
        self.error: Exception | None = None
        self.notes: Sequence[Noted] = ()
        """What the recalled block holds, as values. Like the block, they must stay out of the graph's state."""

    @cached_property
    def store(self) -> ScopedStore:
        return ScopedStore(self._service, self._service.grants.default(self.learner_id, self._scope))

    @property
    def now(self) -> datetime:
        """In the learner's time zone, or failing that the server's."""
        return self.store._now().astimezone(self._zone)

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.said)

    def preview(self, quote: str | None = None) -> list[Candidate]:
        """What the learner has just said about themself, or what a quote says by itself. Nothing is stored."""
        with self.guarded("preview"):
            if quote is not None:
                return self.store._preview(quote, self.now, ())
            return [new for m, context in self._heard() for new in self.store._preview(m.text, self.now, context)]
        return []

    def begin(self, *, catch_up: bool = True, reply_id: str | None = None) -> None:
        """Queues the message, so that a failure of the model loses nothing, and notes a thumb given in words.

        With `catch_up`, it first reads what a failed turn left. `reply_id` is the last reply's, as it was recorded.
        """
        with self.guarded("set-up"):  # recall and extraction try for themselves, and report what they meet
            if catch_up:
                self.store._resume()
            if self.said and self.store.grant.scope.can_write:
                for message, context in self._heard():
                    self.store._hear(message.text, self.now, message.id, context)
                reply_id = reply_id or (self.earlier[-1].id if self.earlier else None)
                if reply_id and (thumbs := spoken_feedback(self.said[-1].text)):
                    self.store._rate(self.session_id, thumbs, reply_id)

    def settle(self, asked_about: str | None = None) -> list[dict[str, Any]]:
        """Takes the message as the answer, if the last reply asked about a dispute. Returns what changed."""
        with self.guarded("set-up"):
            if self.said and (memory_id := asked_about or self._asked_in(self.earlier)):
                return notices(self.store._answer(memory_id, self.said[-1].text))
        return []

    def recall(self, *, may_ask: bool = False, ask_in_block: bool = False) -> Recalled:
        """With `may_ask`, it gives a question about an open dispute, if no tutor has asked it yet."""
        with self.guarded("recall") as trouble:
            self.store._require_on()
            question = self.store._question() if may_ask else None
            wanted = Wanted(
                memory_ids=_referred_to([*split_turn(self.earlier)[1], *self.messages], "memory_ids"),
                history_ids=_referred_to(self.messages, "history_ids"),
                lessons=_referred_to(self.messages, "lessons"),
                # The lesson under way is not the last one. A provider has no earlier messages to tell that by.
                session_id=(self.session_id or None) if self.earlier or ask_in_block else None,
                question=question.text if question and ask_in_block else None,
            )
            block, memory_ids, self.notes = self.store._recall(self.text, wanted)
            update = {"recalled_ids": memory_ids, "asked_about": question and question.memory_id}
            return Recalled(block, update, question)
        return Recalled("", {"asked_about": None, **trouble})

    def finish(
        self,
        *,
        remembered: Sequence[dict[str, Any]] = (),
        recalled_ids: Sequence[str] | None = None,
        asked_about: str | None = None,
        catch_up: Callable[[], bool] = lambda: True,
    ) -> dict[str, Any]:
        """Stores what the learner said about themself, records the turn in its lesson, and reports.

        With no `recalled_ids`, the reply may have quoted any memory that the grant can see.
        """
        decisions: list[Decision] = []
        with self.guarded("extraction") as trouble:
            if self._scope.can_write:
                if memory_id := asked_about or self._asked_in(self.messages):
                    self.store._asked(memory_id)
                for message, context in self._heard():
                    decisions += self.store._observe(message.text, self.now, message.id, context)
                wordings = self.store._wordings(recalled_ids)
                turns, canvases = turns_and_canvases(self.messages, self._scope.agent_id, decisions, wordings)
                self.store._record(self.session_id, turns, canvases, breaches(self.messages))
                if catch_up() and not any(decision.action is Action.QUEUED for decision in decisions):
                    decisions += self.store._retry()  # the model works again
        if failure := next((decision for decision in decisions if decision.action is Action.QUEUED), None):
            trouble = trouble or _trouble("extraction", ModelError(failure.reason))
        elif not trouble and (told := [d.reason for d in decisions if d.cause in (Cause.SECRET, Cause.OFF_THE_RECORD)]):
            trouble = {"memory_notice": told[0]}
        by_tools = (notice for result in tool_results(self.messages) for notice in result.get("changed", ()))
        refused = (decision for decision in decisions if decision.action is Action.REJECT)
        dropped = [
            {"cause": (decision.cause or Cause.INVALID).value, "reason": decision.reason} for decision in refused
        ]
        return {"remembered": [*remembered, *by_tools, *notices(*decisions)], "dropped": dropped, **trouble}

    @contextmanager
    def guarded(self, step: str) -> Iterator[dict[str, Any]]:
        """Gives a report, which is filled in if the step fails."""
        trouble: dict[str, Any] = {}
        self.error = None
        try:
            yield trouble
        except Exception as error:  # noqa: BLE001 - memory never breaks a lesson
            self.error = error
            trouble |= _trouble(step, error)

    def _heard(self) -> Iterator[tuple[HumanMessage, list[tuple[str, str]]]]:
        """Each of the learner's messages, with the words that came before it."""
        spoken = [(m.type, text_of(m)) for m in (*self.earlier, *self.said)]
        for position, message in enumerate(self.said, len(self.earlier)):
            before = [(kind, text) for kind, text in spoken[:position] if kind in ("human", "ai") and text.strip()]
            # Context may wait in the queue and go to a model, which what is off the record must not.
            kept = (one for one in before[-_CONTEXT_MESSAGES:] if not is_off_the_record(one[1]))
            yield message, [("user" if kind == "human" else "assistant", text) for kind, text in kept]

    def _asked_in(self, messages: Sequence[AnyMessage]) -> str | None:
        """The dispute that the last reply asked about. A user's graph keeps no state of ours that could say."""
        if not messages or not isinstance(messages[-1], AIMessage) or "?" not in (reply := messages[-1].text):
            return None
        return next((question.memory_id for question in self.store._questions() if question.text in reply), None)


def notices(*decisions: Decision | None) -> list[dict[str, Any]]:
    """For `remembered`, or the `changed` of a tool's artifact: only a commit is announced."""
    silent = (Action.UNCHANGED, Action.REJECT, Action.QUEUED)
    return [decision.model_dump(mode="json") for decision in decisions if decision and decision.action not in silent]


def _referred_to(messages: Sequence[AnyMessage], field: str) -> list[str]:
    """The ids that memory tools left in these messages, the latest call's first."""
    return [memory_id for result in reversed(tool_results(messages)) for memory_id in result.get(field, ())]


def _trouble(step: str, error: Exception) -> dict[str, Any]:
    if isinstance(error, SwitchedOff):
        return {"memory_status": "off", "memory_notice": "Memory is switched off, so nothing is recalled or stored."}
    if isinstance(error, AccessDenied):
        return {"memory_status": "denied", "memory_notice": str(error)}
    cause = cause_of(error)
    log.warning("Memory %s failed. %s", step, cause)
    return {"memory_status": "failed", "memory_notice": f"Memory {step} failed. {cause}"}
