"""The web app on a throwaway store, with a sample class."""

import argparse
import os
import sys

from api.cli.common import run
from api.cli.server import check_address, require_server_extra

_HOST = "127.0.0.1"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m demos.web", description=__doc__)
    parser.add_argument("--port", type=int, default=8003, help="default: %(default)s")
    port = parser.parse_args().port
    require_server_extra()
    check_address(_HOST, port)
    print("Teaching a sample class. Its store is in memory, so yours is untouched.", flush=True)
    os.environ.pop("MEMORY_PROVIDERS", None)  # made-up learners must not reach a real outside store

    import uvicorn

    from api.http.settings import ServerSettings
    from api.main import create_app
    from demos.sample_class import SIGN_INS, Rewound, enrol
    from learner_memory import PortableMemoryService

    clock = Rewound()
    service = PortableMemoryService(embedder=None, clock=clock)
    app = create_app(service, ServerSettings.from_env({"RATE_LIMIT": "off"}))
    passwords = enrol(service, app.state.accounts, clock)
    print(f"\n  {'Role':<10}{'Username':<10}Password")
    for role, name in SIGN_INS.items():
        print(f"  {role:<10}{name:<10}{passwords[name]}")
    print(f"\nOpen http://{_HOST}:{port}/app and sign in. Ctrl+C stops it.", flush=True)
    uvicorn.run(app, host=_HOST, port=port, log_level="warning", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    sys.exit(run(main))
