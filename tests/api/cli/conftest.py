import io
import os
from typing import NamedTuple
from unittest.mock import patch

import pytest

from api.cli.main import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Commands read `.env` from the current folder into the environment."""
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        yield


@pytest.fixture
def command(capsys, monkeypatch):
    def run(*words, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
