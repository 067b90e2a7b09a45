"""A learner's whole life, across two servers that share nothing but their settings."""

from contextlib import ExitStack

from argon2 import PasswordHasher
from fastapi.testclient import TestClient

from api.http.settings import ServerSettings
from api.main import create_app
from learner_memory.service import PortableMemoryService
from tests.deployment.hosts import PASSWORD, bearer


def live_through(settings, between=lambda chat: None):
    hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
    cheap = ServerSettings.from_env({}).model_copy(update={"hasher": hasher})
    with ExitStack() as stack:
        services = [stack.enter_context(PortableMemoryService.from_env(settings)) for _ in range(2)]
        one, other = (stack.enter_context(TestClient(create_app(service, cheap))) for service in services)
        alice = {"username": "alice", "password": PASSWORD}
        assert one.post("/register", json=alice).status_code == 201
        one.headers = other.headers = bearer(other.post("/token", data=alice).json()["access_token"])

        def chat(server, message, **more):
            turn = server.post("/chat", json={"message": message, **more}).raise_for_status().json()
            assert turn["memory_status"] == "ok"
            return turn

        thread = chat(one, "I like diagrams. I struggle with fractions.")["thread_id"]
        chat(other, "1/2 + 1/3 = 5/6", thread_id=thread)
        assert len(one.get(f"/chat/threads/{thread}").json()["messages"]) == 4
        reply = chat(other, "What do you know about me?", agent_id="writing_coach")["reply"]
        assert "diagrams" in reply and "fractions" not in reply
        [liked] = one.get("/memories/search?q=diagrams").json()["items"]
        other.post(f"/memories/{liked['memory_id']}/correct", json={"content": "Likes tables"}).raise_for_status()
        assert "Likes tables" in one.get("/export?format=csv").text
        between(lambda message: chat(one, message)["reply"])
        assert other.request("DELETE", "/users/me", json={"password": PASSWORD}).json()["memories"] == 2
        assert one.get("/memories").status_code == 401
        assert services[0].audit_log.verify("alice").ok
