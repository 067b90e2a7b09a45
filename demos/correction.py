"""A guess, the learner's correction and an assessment, each kept as a version with its reason."""

import sys

from api.cli.common import run
from api.cli.display import audit_table, history_table, memory_table
from demos.stage import Stage
from graph.agents.math_tutor import MATH_TUTOR


def main() -> None:
    stage = Stage("A guess is not a label")
    service, owner = stage.service, stage.service.grants.owner("alice")
    tutor = service.grants.default("alice", MATH_TUTOR.scope)

    def show_record() -> None:
        stage.out.print(memory_table(service.search_memories(grant=owner)))

    stage.scene("The Math Tutor guesses")
    guess = service.add_memory("Struggles with word problems", "mastery", "math", "model_inferred", 0.48, grant=tutor)
    show_record()

    stage.scene("Alice corrects it")
    service.correct_memory(
        guess.memory_id,
        "Can solve word problems, but needs time to read them",
        "I was rushed that day.",
        grant=owner,
        new_source_type="user_declared",
        new_confidence=0.65,
    )
    show_record()

    stage.scene("An assessment follows")
    service.correct_memory(
        guess.memory_id,
        "Solves two-step word problems reliably",
        "Checked answers in an untimed quiz.",
        grant=tutor,
        new_source_type="assessed",
        new_confidence=0.78,
    )
    show_record()

    stage.scene("The history")
    stage.out.print(history_table(service.get_version_history(guess.memory_id, grant=owner)))

    stage.scene("Alice restores her own wording, and nothing is lost")
    service.restore_version(guess.memory_id, 2, grant=owner)
    stage.out.print(history_table(service.get_version_history(guess.memory_id, grant=owner)))
    stage.talk(MATH_TUTOR, "alice", ["What do you know about me?"])

    stage.scene("The audit trail")
    stage.out.print(audit_table(service.audit_log.query("alice")))
    check = service.audit_log.verify("alice")
    stage.out.print(f"Hash chain of {check.entries} entries: {'intact' if check.ok else 'broken'}.")


if __name__ == "__main__":
    sys.exit(run(main))
