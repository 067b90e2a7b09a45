"""`learner-memory`. Nothing heavy is imported until a command runs, so that `--help` is quick."""

import importlib
import sys
from collections.abc import Sequence

from api.cli.arguments import parsers
from api.cli.running import run


def main(argv: Sequence[str] | None = None) -> int:
    parser, commands = parsers()
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    # Intermixed, so that options may stand between positionals: `grants --learner alice revoke math_tutor`.
    arguments = (
        commands[words[0]].parse_intermixed_args(words[1:]) if words[0] in commands else parser.parse_args(words)
    )

    def work() -> int | None:
        from learner_memory.service import PortableMemoryService

        module, function = arguments.handler.split(".")
        handler = getattr(importlib.import_module(f"api.cli.{module}"), function)
        if module in ("storage", "doctor"):  # these must work when the store does not open
            own_status: int | None = handler(arguments)
            return own_status
        # Only these need the model, whose client is slow to import.
        options = {} if module in ("chat", "reflect", "graduation", "serve") else {"extraction_model": None}
        with PortableMemoryService.from_env(**options) as service:
            if arguments.handler in ("chat.chat", "transfer.import_file"):  # the commands that start a record
                importlib.import_module("api.cli.accounts").note_holder(service, arguments.learner)
            status: int | None = handler(service, arguments)
            return status

    return run(work)
