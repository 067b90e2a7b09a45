"""`learner-memory mastery` and `void`."""

from argparse import Namespace

from api.cli.display import console, local_time, print_json, table
from learner_memory.errors import NotFound
from learner_memory.mastery._estimates import Estimate
from learner_memory.schema import MemoryItem
from learner_memory.service import PortableMemoryService


def mastery(service: PortableMemoryService, arguments: Namespace) -> None:
    owner = service.grants.owner(arguments.learner)
    estimates = service.mastery.estimates(grant=owner)
    if arguments.json:
        print_json(estimates)
    elif not estimates:
        print(f"{arguments.learner!r} has no checked answers yet. Ask the Math Tutor for some practice.")
    elif arguments.attempts:
        rows = (
            (
                a.attempt_id[:8],
                local_time(a.at),
                e.name,
                a.problem,
                a.answer,
                ("right" if a.correct else "wrong") + ", hinted" * a.hinted,
            )
            for e in estimates
            for a in e.attempts
        )
        console().print(table(("Id", "When", "Skill", "Problem", "Answer", "Result"), rows))
    else:
        summary = (
            (
                e.name,
                e.standard,
                e.level,
                e.mastery and f"{e.mastery:.0%}",
                f"{e.confidence:.2f}",
                len(e.attempts),
                "now" if e.due else local_time(e.review_at)[:10],
            )
            for e in estimates
        )
        console().print(table(("Skill", "Standard", "Level", "Mastery", "Sure", "Attempts", "Review"), summary))
    if not (arguments.json or arguments.attempts):
        _show_other_assessments(service.get_profile(grant=owner).memories, estimates)


def _show_other_assessments(memories: list[MemoryItem], estimates: list[Estimate]) -> None:
    estimated = [estimate.skill for estimate in estimates if estimate.mastery is not None]
    assessed = (m for m in memories if (m.category, m.source_type, m.status) == ("mastery", "assessed", "active"))
    if rows := [(m.content, m.verification) for m in assessed if m.metadata.get("skill") not in estimated]:
        print()
        console().print(table(("Assessed elsewhere, with no attempts here", "Verification"), rows))


def void(service: PortableMemoryService, arguments: Namespace) -> None:
    owner = service.grants.owner(arguments.learner)
    ids = [attempt.attempt_id for estimate in service.mastery.estimates(grant=owner) for attempt in estimate.attempts]
    named = [attempt_id for attempt_id in ids if attempt_id.startswith(arguments.attempt)]
    if len(named) != 1 or not arguments.attempt:
        raise NotFound("That id does not name one attempt. See: learner-memory mastery --attempts")
    attempt = service.mastery.void_attempt(named[0], grant=owner, reason=arguments.reason)
    work = f"{attempt.problem} -> {attempt.answer}" if attempt.problem else f"an attempt at {attempt.skill}"
    print(f"Voided: {work}. The estimate no longer counts it.")
