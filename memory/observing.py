"""Takes in a learner's messages, and sees that each is read for memories exactly once."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING, Any

from memory import inbox
from memory.access.gate import Gate, Host
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.errors import AccessDenied, Conflict, InvalidInput, ModelError, StorageError, SwitchedOff
from memory.extraction.candidate import OFF_THE_RECORD, Candidate, Extraction, Message
from memory.extraction.device import DeviceReader
from memory.extraction.model import extract_by_model, is_worth_a_call
from memory.grants import Grant
from memory.inbox import Job
from memory.mastery import SkillMap
from memory.recall.echo import without_echo
from memory.recall.engine import RecallEngine
from memory.recall.search import for_prompt
from memory.reconcile.applying import Applier, rejection
from memory.reconcile.writer import Writer
from memory.safety import is_off_the_record, redact
from memory.schema import Action, Cause, Decision, MemoryItem
from memory.subjects import EVERY_SUBJECT, GENERAL, lineage
from memory.values import Clock, check_id, printable

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

MAX_MESSAGE_LENGTH = 20_000
_TUTORS_LINES = 2
_TUTORS_CHARACTERS = 1_000


class Observer:
    def __init__(
        self,
        gate: Gate,
        writer: Writer,
        model: "BaseChatModel | None",
        device: DeviceReader,
        engine: RecallEngine,
        skills: SkillMap,
        clock: Clock,
    ) -> None:
        self._gate = gate
        self._applier = Applier(gate, writer)
        self._properties = writer.properties
        self._model = model
        self._device = device
        self._engine = engine
        self._skills = skills
        self._clock = clock

    def observe(
        self, message: str, grant: Grant, at: datetime | None, message_id: str | None, context: Sequence[Any] = ()
    ) -> list[Decision]:
        job = self._job(message, grant, at, message_id, context)
        try:
            if is_off_the_record(job.text):
                self._gate.write(grant, "observe", lambda transaction: transaction.settings.require_on())
                return [rejection(OFF_THE_RECORD)]
            return self._observe(grant, job)
        except SwitchedOff:
            return []

    def _observe(self, grant: Grant, job: Job) -> list[Decision]:
        if waiting := self._gate.peek(grant.learner_id, lambda view: inbox.stored(view, job)):
            return self._read(grant, waiting)
        if self._model is None:  # nothing here can stall, so there is nothing to queue
            return self._applier.commit(grant, job, self._device.read(self._message(job, grant)), queued=False)
        return self._read(grant, self._enqueue(grant, job))

    def hear(
        self, message: str, grant: Grant, at: datetime | None, message_id: str | None, context: Sequence[Any] = ()
    ) -> None:
        """Queues a message, for `observe` or a worker to read."""
        if not is_off_the_record((job := self._job(message, grant, at, message_id, context)).text):
            self._enqueue(grant, job)

    def preview(self, message: str, grant: Grant, at: datetime | None, context: Sequence[Any] = ()) -> Extraction:
        """The message as this device reads it. It touches no storage and calls no language model."""
        return self._device.read(self._message(self._job(message, grant, at, None, context), grant))

    def _enqueue(self, grant: Grant, job: Job) -> Job:
        def work(transaction: Transaction) -> Job:
            transaction.settings.require_on()
            if earlier := inbox.stored(transaction, job):
                return earlier
            if inbox.outcome(transaction, job) is None:
                inbox.enqueue(transaction, job)
            return job

        return self._gate.write(grant, "queue", work)

    def resume(self, learner_id: str) -> None:
        """Reads what a crash left unread."""
        self._drain(learner_id, lambda job, now: not job.failures, None)

    def drain(
        self, learner_id: str, *, overdue_by: timedelta | None = timedelta(0), limit: int | None = None
    ) -> list[tuple[Job, list[Decision]]]:
        """Reads waiting messages, each under the grant that heard it. With no `overdue_by`, due or not."""
        return self._drain(learner_id, lambda job, now: overdue_by is None or job.due + overdue_by <= now, limit)

    def _drain(
        self, learner_id: str, wanted: Callable[[Job, datetime], bool], limit: int | None
    ) -> list[tuple[Job, list[Decision]]]:
        def due(view: View) -> list[tuple[Job, Grant | None]]:
            return [(job, inbox.grant_of(view, job)) for job in inbox.waiting(view) if wanted(job, view.now)][:limit]

        done = []
        for job, grant in self._gate.peek(learner_id, due):
            try:
                if grant is None:
                    raise AccessDenied("The grant under which this was heard is gone.")
                done.append((job, self._read(grant, job)))
            except AccessDenied:
                self._gate.write(Host(learner_id), "discard", partial(inbox.remove, job=job))
            except (StorageError, Conflict):
                raise
            except Exception as error:  # noqa: BLE001 - one unreadable message must not block the queue for ever
                done.append((job, self._gate.write(Host(learner_id), "queue", partial(_postpone, job, error))))
        return done

    def _job(
        self, message: str, grant: Grant, at: datetime | None, message_id: str | None, context: Sequence[Any]
    ) -> Job:
        if not isinstance(message, str) or len(message) > MAX_MESSAGE_LENGTH:
            raise InvalidInput(f"A message must be text of at most {MAX_MESSAGE_LENGTH:,} characters. Split it.")
        if not isinstance(grant, Grant):
            raise InvalidInput("This needs a grant. Pass one from service.grants.issue() or service.grants.owner().")
        now, text = self._clock(), as_queued(message)
        name = uuid.uuid4().hex if message_id is None else check_id(message_id, "message id")
        key = self._gate.keyring.digest("message", grant.learner_id, name, text)
        job = Job(
            key=key,
            text=text,
            asked=_tutors_last_lines(context),
            at=at or now.astimezone(),
            message_id=message_id,
            grant_id=grant.grant_id,
            due=now,
        )
        if not 1970 <= job.at.year <= now.year + 100:
            raise InvalidInput(f"The message's time is in the year {job.at.year}. Give the time at which it was sent.")
        return job if job.at.tzinfo else job.replace(at=job.at.astimezone())

    def _message(self, job: Job, grant: Grant) -> Message:
        subjects = [name for name in grant.scope.allowed_subjects if name not in (EVERY_SUBJECT, GENERAL)]
        taught = (skill for skill in self._skills if not subjects or set(lineage(skill.subject)) & set(subjects))
        skills = {skill.name: skill.subject for skill in taught}
        return Message(job.text, job.at, job.asked, subjects, skills, list(self._properties))

    def _read(self, grant: Grant, job: Job) -> list[Decision]:
        message, commit = self._message(job, grant), partial(self._applier.commit, grant, job, queued=True)
        settled = self._gate.peek(grant.learner_id, lambda view: inbox.stored(view, job) is None)
        if self._model is None:
            return commit(self._device.read(message))
        if settled or not is_worth_a_call(message):
            return commit(Extraction())
        # No model sees a message once its grant has ended, or memory is off.
        known = self._gate.write(grant, "extract", partial(self._related, message))
        try:
            extraction = extract_by_model(self._model, message, known)
        except ModelError as error:
            return commit(Extraction() if job.failures else _only_sure(self._device.read(message)), failure=error)
        if job.failures:  # the device has had its say on these words
            read_before = _only_sure(self._device.read(message)).candidates
            return commit(replace(extraction, candidates=_beyond(extraction.candidates, read_before)))
        if any(dropped.cause is Cause.UNSUPPORTED for dropped in extraction.dropped):
            # A model that invents things has failed on this message, so the device reads it too.
            extraction.candidates.extend(
                _beyond(_only_sure(self._device.read(message)).candidates, extraction.candidates)
            )
        return commit(extraction)

    def _related(self, message: Message, view: View) -> list[MemoryItem]:
        """What the model may compare the message with: no more than the tutor's own prompt would hold."""
        view.settings.require_on()
        return [history[-1] for history in for_prompt(view, self._engine, message.text, (), ())]


def as_queued(text: str) -> str:
    return redact(without_echo(printable(text)))


def _tutors_last_lines(context: Sequence[Any]) -> str:
    if not context:
        return ""
    from langchain_core.messages import convert_to_messages

    try:
        messages = [] if isinstance(context, str) else convert_to_messages(context)
    except (TypeError, ValueError, NotImplementedError):
        messages = []
    if not messages:
        raise InvalidInput('Give context as a list of messages, such as [("assistant", "How old are you?")].')
    # Only what the tutor said since the learner last spoke can be what they are answering.
    lines = takewhile(lambda one: one.type != "human", dropwhile(lambda one: one.type == "human", reversed(messages)))
    said = [one.text for one in lines if one.type == "ai" and one.text.strip()][:_TUTORS_LINES]
    return as_queued("\n\n".join(reversed(said))[-MAX_MESSAGE_LENGTH:])[-_TUTORS_CHARACTERS:]


def _only_sure(extraction: Extraction) -> Extraction:
    return replace(extraction, candidates=[found for found in extraction.candidates if not found.unsure])


def _beyond(candidates: list[Candidate], covered: list[Candidate]) -> list[Candidate]:
    """Those from words that no covered candidate cites."""
    return [new for new in candidates if not any(new.quote in old.quote or old.quote in new.quote for old in covered)]


def _postpone(job: Job, error: Exception, transaction: Transaction) -> list[Decision]:
    # The error's own message might quote the learner, so only its kind is reported.
    cause = f"A message could not be read because of an unexpected {type(error).__name__}."
    if inbox.stored(transaction, job) != job:  # another worker got there first
        return []
    if inbox.retry_later(transaction, job):
        return [Decision(action=Action.QUEUED, memory_id=None, reason=f"{cause} It will be tried again.")]
    inbox.remove(transaction, job)
    return [Decision(action=Action.REJECT, memory_id=None, reason=f"{cause} It was left out.")]
