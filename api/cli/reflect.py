"""`learner-memory reflect`."""

import logging
from argparse import Namespace

from api.cli.display import console, table
from learner_memory.errors import InvalidInput
from learner_memory.schema import Action
from learner_memory.service import PortableMemoryService
from learner_memory.worker import Worker


def reflect(service: PortableMemoryService, arguments: Namespace) -> int:
    if arguments.watch:
        if arguments.learner:
            raise InvalidInput("--watch looks after every learner. Leave out --learner.")
        logging.getLogger("memory").addHandler(logging.StreamHandler())
        print("Working in the background. Press Ctrl-C to stop.", flush=True)
        Worker(service).run()
    decisions = service.reflect(arguments.learner)
    rows = [(decision.action, decision.content, decision.reason) for decision in decisions]
    console().print(table(("Action", "Memory", "Why"), rows) if rows else "Nothing needed tidying.")
    return int(any(decision.action is Action.QUEUED for decision in decisions))
