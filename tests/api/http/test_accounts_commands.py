"""Accounts on the command line, and what `serve` refuses before it starts."""

import io
import socket
import sys

import pytest

from api.cli.main import main
from api.services.accounts import Accounts
from learner_memory.service import PortableMemoryService


@pytest.fixture
def service():
    with PortableMemoryService.from_env() as service:
        yield service


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main(words), *capsys.readouterr()

    return run


def test_the_first_admin_and_a_reset(command, service):
    accounts = Accounts(service)
    assert "8 to 256 characters" in command("create-admin", "root")[2]
    assert command("create-admin", "root", typed="first long words\n")[0] == 0
    assert command("reset-password", "root", typed="second long words\r\n")[0] == 0
    admin = accounts.authenticate(accounts.sign_in("root", "second long words"))
    assert (admin.role, bool(admin.password_reset_at)) == ("admin", True)
    assert "no account named" in command("reset-password", "nobody")[2]


def test_an_operator_is_told_who_holds_a_name_and_can_give_it_to_its_owner(command, client, sign_in, password):
    wrong_person = sign_in("alice")
    assert "the account alice" in command("chat", "--learner", "alice", typed="I live in Leeds.\n")[2]
    assert "remove-account" in command("link-code", "--learner", "alice")[2]
    assert command("remove-account", "alice")[0] == 0
    assert client.get("/users/me", headers=wrong_person).status_code == 401
    body = {"username": "alice", "password": password}
    assert client.post("/register", json=body).status_code == 409
    code = command("link-code", "--learner", "alice")[1].strip()
    assert client.post("/register", json=body | {"link_code": code}).status_code == 201
    assert "Leeds" in client.get("/memories", headers=sign_in("alice")).text


@pytest.mark.parametrize(
    ("words", "environ", "cause"),
    [
        ((), {}, "is in use"),
        (("--port", "70000"), {}, "1 to 65535"),
        (("--host", ""), {}, "--host is empty"),
        (("--workers", "0"), {}, "1 or more"),
        (("--workers", "2"), {"STORAGE_BACKEND": "memory"}, "cannot share"),
        ((), {"RATE_LIMIT": "lots"}, "RATE_LIMIT is 'lots'"),
    ],
)
def test_serve_says_why_it_cannot_start(command, monkeypatch, words, environ, cause):
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, out, err = command("serve", "--port", str(taken.getsockname()[1]), *words)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_serve_names_the_missing_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "portable-learner-memory[server]" in command("serve")[2]
