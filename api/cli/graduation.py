"""`learner-memory graduation`."""

import sys
from argparse import Namespace

from api.cli.display import console, exam_table, readiness_text, trail_text
from learner_memory._base.validation import Value
from learner_memory.errors import InvalidInput
from learner_memory.service import PortableMemoryService


def graduation(service: PortableMemoryService, arguments: Namespace) -> int:
    board, agent = service.graduation, arguments.agent
    if arguments.episodes and arguments.action != "exam":
        raise InvalidInput(f"Only an exam takes episodes. To name a level, write --to {arguments.episodes[0]}.")
    if arguments.action in ("readiness", "audit") and not board.get_graduation_audit_trail(agent).total_episodes:
        print(f"No lesson by {agent!r} is recorded. Check its name with: learner-memory lessons", file=sys.stderr)

    def show(result: Value, words: object) -> None:
        if arguments.json:
            print(result.model_dump_json(indent=2))
        else:
            console().print(words)

    if arguments.action == "readiness":
        readiness = board.calculate_readiness_score(agent, arguments.to)
        show(readiness, readiness_text(readiness))
    elif arguments.action == "audit":
        trail = board.get_graduation_audit_trail(agent)
        show(trail, trail_text(trail))
    elif arguments.action == "exam":
        exam = board.run_exam(agent, arguments.episodes)
        show(
            exam,
            exam_table(exam) if exam.results else "An empty exam does not pass. Name episodes; `audit` lists some.",
        )
        return int(not exam.passed)
    else:
        if not (arguments.to and arguments.by):
            raise InvalidInput("Say which level, and who decided: --to LEVEL --by NAME.")
        change = (board.promote_agent if arguments.action == "promote" else board.demote_agent)(
            agent, arguments.to, arguments.by
        )
        show(change, f"{agent} is now {change.maturity}, validated by {change.validated_by}.")
    return 0
