"""Applies the candidates found in one message to the learner's record."""

from functools import partial

from memory import inbox
from memory.access.gate import Gate
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.errors import AccessDenied, InvalidInput, ModelError
from memory.extraction.candidate import Candidate, Dropped, Extraction
from memory.grants import Grant
from memory.inbox import Job
from memory.reconcile import disputes
from memory.reconcile.detect import Relation, relate
from memory.reconcile.validate import SECRET
from memory.reconcile.writer import Heard, Writer, end_of
from memory.safety import REMOVED
from memory.schema import (
    DEFAULT_CONFIDENCE,
    MAX_QUOTE_LENGTH,
    Action,
    Cause,
    Decision,
    Evidence,
    MemoryItem,
    Statement,
    is_guess,
)

_MAX_CANDIDATES = 40
_CANDIDATES_PER_COMMIT = 4
_TOO_MANY = Dropped(Cause.INVALID, f"Only the first {_MAX_CANDIDATES} things in one message are remembered.")
_SECRET = Dropped(Cause.SECRET, SECRET)
_ONLY_FOR_READING = ("quote", "sole", "unsure", "sensitive", "link")


class Applier:
    def __init__(self, gate: Gate, writer: Writer) -> None:
        self._gate = gate
        self._writer = writer

    def commit(
        self,
        grant: Grant,
        job: Job,
        extraction: Extraction,
        *,
        queued: bool,
        failure: ModelError | None = None,
    ) -> list[Decision]:
        """The job leaves the queue with the last commit. One cut short is read again, and repeats nothing."""
        candidates = extraction.candidates[:_MAX_CANDIDATES]
        decisions = [rejection(dropped) for dropped in extraction.dropped]
        if len(candidates) < len(extraction.candidates):
            decisions.append(rejection(_TOO_MANY))

        def work(transaction: Transaction, start: int) -> tuple[list[Decision], bool]:
            transaction.settings.require_on()
            earlier = inbox.outcome(transaction, job)
            if earlier is not None or (queued and inbox.stored(transaction, job) != job):
                return [_repeat(transaction, memory_id) for memory_id in earlier or ()], True
            batch = candidates[start : start + _CANDIDATES_PER_COMMIT]
            made = [*decisions, *(self._decide(transaction, job, c) for c in batch)]
            if start + _CANDIDATES_PER_COMMIT < len(candidates):
                return made, False
            if REMOVED in job.text and rejection(_SECRET) not in made:
                made.append(rejection(_SECRET))
            if failure and inbox.retry_later(transaction, job):
                made.append(Decision(action=Action.QUEUED, memory_id=None, reason=f"{failure} It will be tried again."))
            else:
                inbox.finish(transaction, job, [d.memory_id for d in made if d.action is not Action.REJECT])
            return made, True

        start, finished = 0, False
        while not finished:
            decisions, finished = self._gate.write(grant, "observe", partial(work, start=start))
            start += _CANDIDATES_PER_COMMIT
        return decisions

    def _decide(self, transaction: Transaction, job: Job, candidate: Candidate) -> Decision:
        heard = Heard(candidate.sole, candidate.unsure, candidate.sensitive, candidate.link)
        try:
            transaction.settings.require_on(candidate.category)
            statement = _statement(candidate, job)
            return self._as_an_answer(transaction, job, statement) or self._writer.write(
                transaction, statement, heard=heard
            )
        except (InvalidInput, AccessDenied) as refusal:
            transaction.note_breach(refusal.breach)
            return rejection(Dropped(Cause(refusal.code or Cause.INVALID), str(refusal)))

    def _as_an_answer(self, transaction: Transaction, job: Job, statement: Statement) -> Decision | None:
        """Saying one side again, after being asked, settles the dispute."""
        for dispute in () if is_guess(statement) else disputes.open_disputes(transaction):
            asked_at = disputes.asked_at(transaction, dispute.disputed.memory_id)
            sides: dict[disputes.Choice, MemoryItem] = {"current": dispute.current, "disputed": dispute.disputed}
            for choice, item in sides.items() if asked_at and asked_at < job.at else ():
                if relate(statement, item, self._writer.properties) is Relation.SAME:
                    return disputes.answered(transaction, dispute, choice, statement.evidence[0].quote)
        return None


def _statement(candidate: Candidate, job: Job) -> Statement:
    source, fields = candidate.source_type, {k: v for k, v in vars(candidate).items() if k not in _ONLY_FOR_READING}
    if candidate.due:  # the day ends where the learner is
        fields["valid_to"] = max(end_of(candidate.due, job.at.tzinfo), job.at)
    evidence = Evidence(
        quote=candidate.quote[:MAX_QUOTE_LENGTH], at=job.at, source_type=source, message_id=job.message_id
    )
    return Statement(**fields, confidence=DEFAULT_CONFIDENCE[source], evidence=(evidence,), valid_from=job.at)


def rejection(dropped: Dropped) -> Decision:
    return Decision(action=Action.REJECT, memory_id=None, reason=dropped.reason, cause=dropped.cause)


def _repeat(view: View, memory_id: str | None) -> Decision:
    visible = memory_id if view.entry(memory_id) else None
    return Decision(action=Action.UNCHANGED, memory_id=visible, reason="That message was already taken into account.")
