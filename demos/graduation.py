"""The Math Tutor earns the right to revise its own guesses."""

import sys
from datetime import UTC, datetime

from api.cli.common import run
from api.cli.display import exam_table, readiness_text, trail_text
from demos.stage import Stage
from graph.agents.math_tutor import MATH_TUTOR
from learner_memory import Evidence

AGENT = MATH_TUTOR.scope.agent_id


def main() -> None:
    stage = Stage("Autonomy is earned")
    service, board, owner = stage.service, stage.service.graduation, stage.service.grants.owner("alice")
    tutor = service.grants.default("alice", MATH_TUTOR.scope)

    def guess_then_revise(first: str, second: str, answer: str) -> str:
        seen = [Evidence(quote=answer, at=datetime.now(UTC), source_type="model_inferred")]
        guess = service.add_memory(first, "mastery", "math", confidence=0.8, evidence=seen, grant=tutor)
        stage.out.print(f'It guesses "{guess.content}" at 0.80, which is stored at {guess.confidence:.2f}.')
        revised = service.correct_memory(guess.memory_id, second, "A second look.", evidence=seen, grant=tutor)
        stage.out.print(f'It revises that to "{revised.content}": {revised.status}. {revised.reason}')
        return guess.memory_id

    stage.scene(f"A new tutor is a {board.maturity(AGENT)}")
    guess_id = guess_then_revise("May rush equations", "May subtract instead of dividing", "3x = 12, so x = 9")
    service.reject_memory(guess_id, grant=owner)
    stage.out.print("Alice rejects the first guess, which counts as an intervention.\n")
    stage.out.print(readiness_text(board.calculate_readiness_score(AGENT)))

    stage.scene("It teaches ten lessons")
    stage.talk(MATH_TUTOR, "alice", ["Solve 2x = 10"])
    for number in range(3, 12):
        stage.talk(MATH_TUTOR, f"pupil-{number}", [f"Solve {number}x = {number * 4}"], shown=False)
    stage.out.print(f"\n{readiness_text(board.calculate_readiness_score(AGENT))}")

    stage.scene("Its exam runs its lowest-scoring lessons again, on scratch memory")
    exam = board.run_exam(AGENT, board.get_graduation_audit_trail(AGENT).edge_cases[:2])
    stage.out.print(exam_table(exam))

    stage.scene("A person decides")
    if exam.passed and board.calculate_readiness_score(AGENT).ready:
        board.promote_agent(AGENT, "INTERN", validated_by="demo-admin")
        guess_then_revise("May skip the check", "May skip the check on long problems", "2x + 6 = 20, so x = 13")
    stage.out.print(f"\n{trail_text(board.get_graduation_audit_trail(AGENT))}")


if __name__ == "__main__":
    sys.exit(run(main))
