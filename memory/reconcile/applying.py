"""Applies the candidates found in one message to the learner's record."""

from functools import partial

from memory import inbox
from memory.access.gate import Gate
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.errors import AccessDenied, InvalidInput, ModelError
from memory.extraction.candidate import Candidate, Extraction
from memory.grants import Grant
from memory.inbox import Job
from memory.reconcile import disputes
from memory.reconcile.detect import Relation, relate
from memory.reconcile.judge import Judge
from memory.reconcile.neighbours import similar
from memory.reconcile.validate import SECRET
from memory.reconcile.writer import Heard, Writer
from memory.safety import REMOVED
from memory.schema import (
    DEFAULT_CONFIDENCE,
    MAX_QUOTE_LENGTH,
    Action,
    Category,
    Cause,
    Decision,
    Evidence,
    MemoryItem,
    SourceType,
    Statement,
    is_guess,
)
from memory.subjects import EVERY_SUBJECT, GENERAL

_MAX_CANDIDATES = 40
_CANDIDATES_PER_COMMIT = 4
_WORTH_ASKING = 0.3
_MAX_COMPARISONS = 4

Verdicts = dict[Candidate, dict[str, Relation]]


class Applier:
    def __init__(self, gate: Gate, writer: Writer) -> None:
        self._gate = gate
        self._writer = writer

    def compare(self, grant: Grant, job: Job, extraction: Extraction, judge: Judge) -> Verdicts:
        """Asks the model about free text that is like a memory but not plainly the same. It runs before the commit."""
        free = [candidate for candidate in extraction.candidates if candidate.property is None]

        def unsure(view: View) -> list[tuple[Candidate, Statement, MemoryItem]]:
            pairs = [
                (candidate, statement, item)
                for candidate, statement in ((c, _statement(c, job, view.grant)) for c in free)
                for item in similar(view, statement, _WORTH_ASKING)[:2]
                if relate(statement, item, self._writer.properties) in (Relation.UNRELATED, Relation.DOUBTFUL)
            ][:_MAX_COMPARISONS]
            view.release(item for _, _, item in pairs)
            return pairs

        verdicts: Verdicts = {}
        for candidate, statement, item in self._gate.read(grant, "compare", unsure) if free else ():
            if verdict := judge.compare(statement, item):
                verdicts.setdefault(candidate, {})[item.memory_id] = verdict
        return verdicts

    def commit(
        self,
        grant: Grant,
        job: Job,
        extraction: Extraction,
        verdicts: Verdicts,
        *,
        queued: bool,
        failure: ModelError | None = None,
    ) -> list[Decision]:
        """The job leaves the queue with the last commit. One cut short is read again, and repeats nothing."""
        candidates = extraction.candidates[:_MAX_CANDIDATES]
        decisions = [_rejection(reason) for reason in extraction.dropped]
        if len(candidates) < len(extraction.candidates):
            decisions.append(_rejection(f"Only the first {_MAX_CANDIDATES} things in one message are remembered."))

        def work(transaction: Transaction, start: int) -> tuple[list[Decision], bool]:
            transaction.settings.require_on()
            earlier = inbox.outcome(transaction, job)
            if earlier is not None or (queued and inbox.stored(transaction, job) != job):
                return [_repeat(transaction, memory_id) for memory_id in earlier or ()], True
            batch = candidates[start : start + _CANDIDATES_PER_COMMIT]
            made = [*decisions, *(self._decide(transaction, job, c, verdicts.get(c, {})) for c in batch)]
            if start + _CANDIDATES_PER_COMMIT < len(candidates):
                return made, False
            if REMOVED in job.text and _rejection(SECRET, Cause.SECRET) not in made:
                made.append(_rejection(SECRET, Cause.SECRET))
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

    def _decide(
        self, transaction: Transaction, job: Job, candidate: Candidate, verdicts: dict[str, Relation]
    ) -> Decision:
        try:
            transaction.settings.require_on(candidate.category)
            statement = _statement(candidate, job, transaction.grant)
            return self._as_an_answer(transaction, job, statement) or self._writer.write(
                transaction, statement, heard=Heard(candidate.sole, verdicts)
            )
        except (InvalidInput, AccessDenied) as refusal:
            transaction.note_breach(refusal.breach)
            return _rejection(str(refusal), Cause(refusal.code or Cause.INVALID))

    def _as_an_answer(self, transaction: Transaction, job: Job, statement: Statement) -> Decision | None:
        """Saying one side again, after being asked, settles the dispute."""
        for dispute in () if is_guess(statement) else disputes.open_disputes(transaction):
            asked_at = disputes.asked_at(transaction, dispute)
            sides: dict[disputes.Choice, MemoryItem] = {"current": dispute.current, "disputed": dispute.disputed}
            for choice, item in sides.items() if asked_at and asked_at < job.at else ():
                if relate(statement, item, self._writer.properties) is Relation.SAME:
                    return disputes.answered(transaction, dispute, choice, statement.evidence[0].quote)
        return None


def _statement(candidate: Candidate, job: Job, grant: Grant) -> Statement:
    source, fields = candidate.source_type, {k: v for k, v in vars(candidate).items() if k not in ("quote", "sole")}
    if (source, candidate.category, candidate.subject) == (SourceType.MODEL_INFERRED, Category.MASTERY, GENERAL):
        # A guess about ability belongs to the lesson that it was made in, and must not follow the learner around.
        fields["subject"] = next((name for name in grant.scope.allowed_subjects if name != EVERY_SUBJECT), GENERAL)
    evidence = Evidence(
        quote=candidate.quote[:MAX_QUOTE_LENGTH], at=job.at, source_type=source, message_id=job.message_id
    )
    return Statement(**fields, confidence=DEFAULT_CONFIDENCE[source], evidence=(evidence,), valid_from=job.at)


def _rejection(reason: str, cause: Cause = Cause.INVALID) -> Decision:
    return Decision(action=Action.REJECT, memory_id=None, reason=reason, cause=cause)


def _repeat(view: View, memory_id: str | None) -> Decision:
    visible = memory_id if view.entry(memory_id) else None
    return Decision(action=Action.UNCHANGED, memory_id=visible, reason="That message was already taken into account.")
