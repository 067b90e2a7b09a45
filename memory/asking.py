"""The questions that a tutor asks once, about a dispute or an unsure reading, and the learner's answers."""

from typing import NamedTuple

from memory.access.gate import Gate
from memory.access.transaction import Transaction
from memory.access.view import View
from memory.grants import Grant
from memory.reconcile import disputes, unsure
from memory.reconcile.writer import Writer
from memory.schema import Decision


class Question(NamedTuple):
    memory_id: str
    text: str


class Asker:
    def __init__(self, gate: Gate, writer: Writer) -> None:
        self._gate = gate
        self._writer = writer

    def question(self, grant: Grant) -> Question | None:
        def work(view: View) -> Question | None:
            question = _first_unasked(view)
            about = [d for d in disputes.open_disputes(view) if question and d.disputed.memory_id == question.memory_id]
            disputes.released(view, about)
            return question

        # A tutor that cannot write could not act on the answer.
        if not grant.scope.can_write or not self._gate.glance(grant, _first_unasked):
            return None
        return self._gate.read(grant, "disputes", work)

    def open_questions(self, grant: Grant) -> list[Question]:
        """Asked or not. They are only for comparing with a reply, so the look is not audited."""
        return self._gate.glance(grant, _questions)

    def asked(self, grant: Grant, memory_id: str) -> None:
        def work(transaction: Transaction) -> None:
            if any(question.memory_id == memory_id for question in _questions(transaction)):
                disputes.mark_asked(transaction, memory_id)

        self._gate.write(grant, "ask", work)

    def answer(self, grant: Grant, memory_id: str, text: str) -> Decision | None:
        """None when the text does not answer the question."""

        def work(transaction: Transaction) -> Decision | None:
            for reading in unsure.own_readings(transaction):
                if reading.memory_id == memory_id:
                    return unsure.answered(transaction, self._writer, reading, text)
            for dispute in disputes.open_disputes(transaction):
                choice = disputes.read_answer(dispute, text) if dispute.disputed.memory_id == memory_id else None
                if choice and (choice != "both" or disputes.both_can_hold(dispute, self._writer.properties)):
                    return disputes.answered(transaction, dispute, choice, text)
            return None

        return self._gate.write(grant, "settle", work)


def _questions(view: View) -> list[Question]:
    return [
        *(Question(d.disputed.memory_id, disputes.question(d)) for d in disputes.open_disputes(view)),
        *(Question(reading.memory_id, unsure.question(reading)) for reading in unsure.own_readings(view)),
    ]


def _first_unasked(view: View) -> Question | None:
    return next((question for question in _questions(view) if not disputes.asked_at(view, question.memory_id)), None)
