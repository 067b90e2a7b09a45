"""`make dev`, driven as Studio drives it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.support.processes import free_port, running

pytestmark = pytest.mark.server
STUDIO = [sys.executable, "-m", "api.cli.studio", "--no-browser", "--no-reload"]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    # The server keeps its threads in the current folder, so each run gets a new one.
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", folder)
    address = f"http://127.0.0.1:{(port := free_port())}"
    with running([*STUDIO, "--port", str(port)], f"{address}/ok", folder, {"MEMORY_HOME": str(folder / "home")}):
        yield address


@pytest.fixture
def client(url):
    with get_sync_client(url=url, api_key=None) as client:
        yield client


def new_thread(client):
    return client.threads.create()["thread_id"]


def say(client, thread, agent, text, learner=None):
    context = {"learner_id": learner} if learner else None
    return client.runs.wait(thread, agent, input={"messages": [{"role": "user", "content": text}]}, context=context)


def test_a_new_server_has_no_threads_from_an_earlier_run(client):
    mark = {"test": "fresh"}
    assert client.threads.search(metadata=mark) == []
    client.threads.create(metadata=mark)


def test_both_graphs_ask_for_a_learner_id(client):
    schemas = {a["graph_id"]: client.assistants.get_schemas(a["assistant_id"]) for a in client.assistants.search()}
    assert set(schemas) == {"math_tutor", "writing_coach"}
    assert all("learner_id" in schema["context_schema"]["properties"] for schema in schemas.values())


def test_the_tutors_share_a_record(client):
    report = say(client, new_thread(client), "math_tutor", "I like diagrams. I struggle with fractions.", "alice")
    assert len(report["remembered"]) == 2
    parts = client.runs.stream(
        new_thread(client),
        "writing_coach",
        input={"messages": [{"role": "user", "content": "What do you know about me?"}]},
        context={"learner_id": "alice"},
        stream_mode="messages-tuple",
    )
    streamed = "".join(part.data[0]["content"] for part in parts if part.event == "messages").lower()
    assert "diagrams" in streamed
    assert "fractions" not in streamed


def test_with_no_learner_the_demo_learner_is_announced_once(client):
    thread = new_thread(client)
    say(client, thread, "math_tutor", "What is 6 * 7?")
    texts = [message["content"] for message in say(client, thread, "math_tutor", "Thanks")["messages"]]
    assert sum("studio-demo" in text for text in texts) == 1
    assert any("Answer: 42" in text for text in texts)


@pytest.mark.parametrize(("agent", "learner"), [("math_tutor", "dan"), ("writing_coach", "carol")])
def test_a_thread_belongs_to_one_learner_and_one_tutor(client, agent, learner):
    thread = new_thread(client)
    say(client, thread, "math_tutor", "Hello", "carol")
    with pytest.raises(Exception, match="belongs to another"):
        say(client, thread, agent, "I like chess.", learner)
    after = str(say(client, thread, "math_tutor", "Hello again"))
    assert "chess" not in after
    assert "studio-demo" not in after


def test_the_store_routes_are_closed(url):
    item = {"namespace": ["memories", "alice"], "key": "k", "value": {"content": "Planted"}}
    assert httpx.put(f"{url}/store/items", json=item).status_code == 404
    assert httpx.post(f"{url}/store/items/search", json={"namespace_prefix": []}).status_code == 404


@pytest.mark.parametrize(("origin", "allowed"), [("https://smith.langchain.com", True), ("https://a.example", False)])
def test_only_studio_may_call_from_a_browser(url, origin, allowed):
    answer = httpx.options(f"{url}/threads", headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
    assert ("access-control-allow-origin" in answer.headers) == allowed


def test_a_bad_setting_stops_the_server_with_one_line(tmp_path):
    env = {**os.environ, "MODEL_PROVIDER": "gemini"}
    ran = subprocess.run(STUDIO, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1)
    assert "MODEL_PROVIDER" in ran.stderr
