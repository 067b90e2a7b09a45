"""`learner-memory audit`."""

from argparse import Namespace

from api.cli.display import audit_table, console, print_json
from learner_memory.errors import NotFound
from learner_memory.service import PortableMemoryService


def audit(service: PortableMemoryService, arguments: Namespace) -> int:
    if arguments.verify:
        check = service.audit_log.verify(arguments.learner)
        if check.ok and not check.entries and arguments.learner:  # a mistyped id must not pass as intact
            raise NotFound(f"There is no audit log for {arguments.learner!r}. Check the id.")
        verdict = f"The audit log is intact: {check.entries} entries." if check.ok else "The audit log is broken."
        print(check.model_dump_json(indent=2) if arguments.json else "\n".join([verdict, *check.problems]))
        return 0 if check.ok else 1
    entries = service.audit_log.query(
        arguments.learner,
        agent_id=arguments.agent,
        operation=arguments.operation,
        since=arguments.since,
        until=arguments.until,
        limit=arguments.limit,
    )
    if arguments.json:
        print_json(entries)
    else:
        console().print(audit_table(entries) if entries else "No audit entry matches.")
    return 0
