"""`make dev`: checks the settings, then becomes `langgraph dev`. Extra arguments go to that command."""

import os
import sys

from api.cli.common import run
from learner_memory import PortableMemoryService

_QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


def _serve() -> None:
    PortableMemoryService.from_env().close()  # a bad setting gets one line here, not the server's traceback
    # `.env` is already loaded. Naming it in langgraph.json would let it override the shell.
    environment = {**_QUIET, **os.environ, "STUDIO_DEMO_LEARNER": "1"}
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--host", "127.0.0.1", *sys.argv[1:]]
    os.execve(sys.executable, command, environment)


if __name__ == "__main__":
    sys.exit(run(_serve))
