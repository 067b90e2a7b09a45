"""`learner-memory serve`."""

import errno
import os
import socket
import sys
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from learner_memory._base.config import Config
from learner_memory.errors import InvalidInput
from learner_memory.service import PortableMemoryService

if TYPE_CHECKING:
    from fastapi import FastAPI

_EXTRA = (
    "argon2",
    "fastapi",
    "fastapi_offline",
    "jinja2",
    "latex2mathml",
    "limits",
    "mcp",
    "prometheus_client",
    "python_multipart",
    "uvicorn",
)
_STOP_SECONDS = 10


def require_server_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise InvalidInput("This needs the server extra. Install it: pip install 'portable-learner-memory[server]'")


def serve(service: PortableMemoryService, arguments: Namespace) -> None:
    require_server_extra()
    import uvicorn

    from api.http.monitoring import SHARED_METRICS, log_as_json
    from api.main import create_app

    host, port, workers = arguments.host, arguments.port, arguments.workers
    if workers < 1:
        raise InvalidInput("--workers must be 1 or more.")
    if workers > 1 and Config.from_env().storage_backend == "memory":
        raise InvalidInput("Workers cannot share STORAGE_BACKEND=memory. Use one worker, or another backend.")
    app = create_app(service)  # a bad setting gets one line here, not a traceback from each worker
    check_address(host, port)
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "log_config": None,
        "access_log": False,
        "proxy_headers": False,  # the app does it, by TRUSTED_PROXIES
        "server_header": False,
        "ws_max_size": app.state.settings.max_body_bytes,
        "timeout_graceful_shutdown": _STOP_SECONDS,
    }
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"Serving the web app at {address}/app, and the API's manual at {address}/docs. Ctrl+C stops it.")
    sys.stdout.flush()
    log_as_json()
    if workers == 1:
        uvicorn.run(app, workers=1, **options)
        return
    with tempfile.TemporaryDirectory(prefix="learner-memory-metrics-") as folder:
        os.environ[SHARED_METRICS] = folder
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=workers, **options)


def worker_app() -> "FastAPI":
    """Runs in each worker, which starts as a new process."""
    from api.http.monitoring import log_as_json
    from api.main import create_app

    log_as_json()
    return create_app()


def check_address(host: str, port: int) -> None:
    if not 0 < port < 65_536:
        raise InvalidInput("--port must be from 1 to 65535.")
    if not host.strip():
        raise InvalidInput("--host is empty. Give 127.0.0.1 for this machine only, or 0.0.0.0 for every network.")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            cause = f"Port {port} is in use. Stop what is using it, or choose another with --port."
        elif code == errno.EACCES:
            cause = f"You are not allowed to use port {port}. Choose one above 1023 with --port."
        else:
            cause = f"{host!r} is not an address of this machine. Check --host."
        raise InvalidInput(cause) from None
