"""Takes in a learner's messages, and sees that each is read for memories exactly once."""

import uuid
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from memory import inbox
from memory.access.gate import Gate, Host
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.errors import AccessDenied, Conflict, InvalidInput, ModelError, StorageError, SwitchedOff
from memory.extraction.candidate import Candidate, Extraction
from memory.extraction.model import beyond, extract_by_model
from memory.extraction.rules import extract_by_rules
from memory.grants import Grant
from memory.inbox import Job
from memory.recall.echo import without_echo
from memory.reconcile.applying import Applier
from memory.reconcile.judge import Judge
from memory.reconcile.validate import OFF_THE_RECORD
from memory.reconcile.writer import Writer
from memory.safety import is_off_the_record, redact
from memory.schema import Action, Cause, Decision
from memory.values import Clock, check_id, printable

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

MAX_MESSAGE_LENGTH = 20_000


class Observer:
    def __init__(self, gate: Gate, writer: Writer, model: "BaseChatModel | None", clock: Clock) -> None:
        self._gate = gate
        self._applier = Applier(gate, writer)
        self._properties = writer.properties
        self._model = model
        self._clock = clock

    def observe(
        self, message: str, grant: Grant, at: datetime | None, message_id: str | None, context: Sequence[Any] = ()
    ) -> list[Decision]:
        job = self._job(message, grant, at, message_id)
        try:
            if is_off_the_record(job.text):
                self._gate.write(grant, "observe", lambda transaction: transaction.settings.require_on())
                return [
                    Decision(action=Action.REJECT, memory_id=None, reason=OFF_THE_RECORD, cause=Cause.OFF_THE_RECORD)
                ]
            return self._observe(grant, job)
        except SwitchedOff:
            return []

    def _observe(self, grant: Grant, job: Job) -> list[Decision]:
        if waiting := self._gate.peek(grant.learner_id, lambda view: inbox.stored(view, job)):
            return self._read(grant, waiting)
        if self._model is None:  # rules cannot fail or stall, so there is nothing to queue
            return self._applier.commit(grant, job, self._by_rules(job), {}, queued=False)
        return self._read(grant, self._enqueue(grant, job))

    def hear(
        self, message: str, grant: Grant, at: datetime | None, message_id: str | None, context: Sequence[Any] = ()
    ) -> None:
        """Queues a message, for `observe` or a worker to read."""
        if not is_off_the_record((job := self._job(message, grant, at, message_id)).text):
            self._enqueue(grant, job)

    def preview(self, message: str, grant: Grant, at: datetime | None, context: Sequence[Any] = ()) -> list[Candidate]:
        """What the message surely says, read on this device. It touches no storage and calls no language model."""
        return self._by_rules(self._job(message, grant, at, None)).candidates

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

    def _job(self, message: str, grant: Grant, at: datetime | None, message_id: str | None) -> Job:
        if not isinstance(message, str) or len(message) > MAX_MESSAGE_LENGTH:
            raise InvalidInput(f"A message must be text of at most {MAX_MESSAGE_LENGTH:,} characters. Split it.")
        if not isinstance(grant, Grant):
            raise InvalidInput("This needs a grant. Pass one from service.grants.issue() or service.grants.owner().")
        now, text = self._clock(), redact(without_echo(printable(message)))
        name = uuid.uuid4().hex if message_id is None else check_id(message_id, "message id")
        key = self._gate.keyring.digest("message", grant.learner_id, name, text)
        job = Job(
            key=key, text=text, at=at or now.astimezone(), message_id=message_id, grant_id=grant.grant_id, due=now
        )
        if not 1970 <= job.at.year <= now.year + 100:
            raise InvalidInput(f"The message's time is in the year {job.at.year}. Give the time at which it was sent.")
        return job if job.at.tzinfo else job.replace(at=job.at.astimezone())

    def _by_rules(self, job: Job) -> Extraction:
        return extract_by_rules(job.text, job.at, self._properties)

    def _read(self, grant: Grant, job: Job) -> list[Decision]:
        settled = self._gate.peek(grant.learner_id, lambda view: inbox.stored(view, job) is None)
        if self._model is None or settled or not any(map(str.isalpha, job.text)):
            return self._applier.commit(grant, job, self._by_rules(job), {}, queued=True)
        # No model sees a message once its grant has ended, or memory is off.
        self._gate.write(grant, "extract", lambda transaction: transaction.settings.require_on())
        try:
            extraction = extract_by_model(self._model, job.text, job.at, self._properties)
        except ModelError as error:
            return self._applier.commit(
                grant, job, Extraction() if job.failures else self._by_rules(job), {}, queued=True, failure=error
            )
        if job.failures:  # the rules have had their say on these spans
            extraction = Extraction(beyond(extraction.candidates, self._by_rules(job).candidates))
        return self._applier.commit(
            grant, job, extraction, self._applier.compare(grant, job, extraction, Judge(self._model)), queued=True
        )


def _postpone(job: Job, error: Exception, transaction: Transaction) -> list[Decision]:
    # The error's own message might quote the learner, so only its kind is reported.
    cause = f"A message could not be read because of an unexpected {type(error).__name__}."
    if inbox.stored(transaction, job) != job:  # another worker got there first
        return []
    if inbox.retry_later(transaction, job):
        return [Decision(action=Action.QUEUED, memory_id=None, reason=f"{cause} It will be tried again.")]
    inbox.remove(transaction, job)
    return [Decision(action=Action.REJECT, memory_id=None, reason=f"{cause} It was left out.")]
