from contextlib import ExitStack

import pytest
from starlette.testclient import WebSocketDenialResponse
from starlette.websockets import WebSocketDisconnect

from api.routes import live
from tests.support.lessons import remember

FEED = "/memories/live?learner=alice"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 0.01)


@pytest.fixture
def alice(sign_in):
    return sign_in("alice")


@pytest.fixture
def teacher(client, alice, sign_in):
    headers = sign_in("okafor", "teacher")
    client.post("/grants/share", json={"teacher": "okafor", "allowed_subjects": ["math"]}, headers=alice)
    return headers


def next_change(socket):
    message = socket.receive_json()
    return [item["content"] for item in message["memories"]], message["removed_ids"]


def ending(socket):
    assert socket.receive_json()["type"] == "error"
    with pytest.raises(WebSocketDisconnect) as closed:
        socket.receive_json()
    return closed.value.code


def test_a_browser_gets_each_change(client, alice, service):
    chess = remember(service, "Likes chess").memory_id
    with client.websocket_connect(FEED, ["bearer", alice["Authorization"].split()[1]]) as socket:
        assert socket.accepted_subprotocol == "bearer"
        assert socket.receive_json() == {"type": "ready"}
        socket.send_bytes(b"ignored")
        client.post(f"/memories/{chess}/correct", json={"content": "Likes go"}, headers=alice)
        assert next_change(socket) == (["Likes go"], [])
        client.delete(f"/memories/{chess}", headers=alice)
        assert next_change(socket) == ([], [chess])


def test_a_teacher_hears_nothing_of_what_is_hidden(client, alice, teacher, service):
    with client.websocket_connect(FEED, headers=teacher) as socket:
        socket.receive_json()
        novel = remember(service, "Wants to finish a novel", "goal", "writing")
        client.delete(f"/memories/{novel.memory_id}", headers=alice)
        algebra = remember(service, "Wants to pass algebra", "goal", "algebra")
        assert next_change(socket) == (["Wants to pass algebra"], [])
        [grant] = service.grants.list("alice")
        client.post(f"/grants/{grant.grant_id}/narrow", json={"allowed_subjects": ["geometry"]}, headers=alice)
        assert next_change(socket) == ([], [algebra.memory_id])


def test_it_ends_with_the_token_the_link_or_the_grant(client, alice, teacher, link_guardian, accounts, service):
    learner = accounts.find("alice")
    endings = [
        (teacher, lambda: service.grants.revoke(service.grants.list("alice")[0].grant_id), 4403),
        (link_guardian("pat", "alice"), lambda: accounts.guardians.remove(learner, "pat"), 4403),
        (alice, lambda: accounts.sign_out(learner), 4401),
    ]
    for headers, end, code in endings:
        with client.websocket_connect(FEED, headers=headers) as socket:
            socket.receive_json()
            end()
            assert ending(socket) == code


def test_an_account_has_only_so_many_connections(client, alice, monkeypatch):
    monkeypatch.setattr(live, "MAX_SOCKETS", 2)
    for _ in range(2):
        with ExitStack() as sockets:
            for _ in range(2):
                sockets.enter_context(client.websocket_connect(FEED, headers=alice))
            with pytest.raises(WebSocketDenialResponse) as refusal:
                sockets.enter_context(client.websocket_connect(FEED, headers=alice))
            assert refusal.value.status_code == 429
