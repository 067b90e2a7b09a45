"""What every command does around its work: read `.env`, and turn our errors into one line."""

import io
import logging
import os
import sys
from collections.abc import Callable

from learner_memory.errors import PortableMemoryError


def run(work: Callable[[], int | None]) -> int:
    from learner_memory._base.config import load_env_file

    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    # Libraries log tracebacks for errors that are reported below in one line.
    logging.getLogger().addHandler(logging.NullHandler())
    recall_log = logging.getLogger("memory.recall")  # says once when search falls back to words alone
    recall_log.handlers = [logging.StreamHandler()]
    try:
        load_env_file()
        status = work() or 0
        sys.stdout.flush()
    except PortableMemoryError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
    return status
