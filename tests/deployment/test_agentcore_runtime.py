"""The entry point as a local process, called as AgentCore Runtime calls it."""

import json
import os
import subprocess
import sys
import uuid

import httpx
import pytest

from graph.agentcore import SESSION_HEADER
from learner_memory.service import PortableMemoryService
from tests.deployment.hosts import People, bearer
from tests.support.lessons import record
from tests.support.processes import free_port, running

pytestmark = pytest.mark.server
COMMAND = [sys.executable, "-m", "graph.agentcore", "--host", "127.0.0.1", "--port"]


@pytest.fixture(scope="module")
def runtime(tmp_path_factory, hosted):
    port, folder = free_port(), tmp_path_factory.mktemp("agentcore")
    with (
        running([*COMMAND, str(port)], f"http://127.0.0.1:{port}/ping", folder, hosted | {"MEMORY_HOME": str(folder)}),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        yield client
        assert [path.name for path in folder.iterdir()] == ["output.log"]


@pytest.fixture(scope="module")
def people(runtime, hosted, issuer):
    with PortableMemoryService.from_env(hosted) as service:
        yield People(service, issuer)


def invoke(runtime, headers, session=None, **body):
    return runtime.post("/invocations", json=body, headers={SESSION_HEADER: session or str(uuid.uuid4()), **headers})


def test_a_turn_streams_and_a_later_session_remembers_it(runtime, people):
    alice = people.with_sso("alice")
    assert runtime.get("/ping").json()["status"] in ("Healthy", "HealthyBusy")
    streamed = invoke(runtime, alice, prompt="I like diagrams", stream=True)
    events = [json.loads(line[6:]) for line in streamed.text.splitlines() if line.startswith("data: ")]
    assert streamed.headers["content-type"].startswith("text/event-stream")
    assert "".join(event["text"] for event in events if event["type"] == "text") == events[-1]["reply"]
    assert (
        "diagrams"
        in invoke(runtime, alice, message="What do you know about me?", agent="writing_coach").json()["reply"]
    )


def test_a_session_is_its_first_learners(runtime, people):
    bob, cleo, session = people.with_sso("bob"), people.with_sso("cleo"), str(uuid.uuid4())
    thread = invoke(runtime, bob, session, message="I like chess").json()["thread_id"]
    assert invoke(runtime, cleo, session, message="I like owls").status_code == 403
    assert invoke(runtime, bob, session, message="Hello").json()["thread_id"] == thread
    assert "chess" not in invoke(runtime, cleo, message="What do you know about me?", thread_id=thread).text
    assert record(people.service, "cleo") == ""


def test_only_a_verified_token_names_the_learner(runtime, people, issuer):
    dan, claimed = people.with_sso("dan"), {"X-Amzn-Bedrock-AgentCore-Runtime-User-Id": "dan"}
    for headers in (claimed, bearer("nonsense"), bearer(issuer.token(sub="subject-of-dan", aud="other"))):
        assert invoke(runtime, headers, message="I like owls").status_code == 401
    for body in ({"message": "Hi", "learner_id": "bob"}, {"message": ""}, {"message": "Hi", "agent": "nobody"}):
        assert invoke(runtime, dan, **body).status_code == 422
    assert invoke(runtime, dan, "short", message="Hi").status_code == 422


@pytest.mark.parametrize(
    ("settings", "named"), [({}, "STORAGE_BACKEND"), ({"STORAGE_BACKEND": "dynamodb"}, "MEMORY_SECRET_KEY")]
)
def test_it_refuses_to_keep_anything_on_its_own_disk(tmp_path, settings, named):
    command, env = [*COMMAND, str(free_port())], os.environ | settings
    ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=90)
    assert ran.returncode == 1 and named in ran.stderr and "Traceback" not in ran.stderr
