"""botocore checks each request, and each stubbed answer, against AWS's own model of the service."""

from datetime import UTC, datetime

import boto3
import pytest
from botocore.stub import ANY, Stubber
from langchain_core.messages import AIMessage, HumanMessage

from learner_memory.errors import PortableMemoryError
from learner_memory.providers import MemoryWrite, Session
from learner_memory.providers.agentcore import AgentCoreMemoryProvider

MEMORY, NOW = "tutors-a1B2c3D4e5", datetime(2026, 1, 1, tzinfo=UTC)
SESSION, RECORD_ID = Session("f" * 32, "tutor", "e" * 32), "mem-" + "a" * 40
NAMESPACES = {
    "USER_PREFERENCE": "/likes/{actorId}/",
    "SEMANTIC": "/facts/{actorId}/",
    "SUMMARIZATION": "/summaries/{actorId}/{sessionId}/",
}
PLACES = [
    {"namespace": f"/likes/{SESSION.learner_id}/"},
    {"namespace": f"/facts/{SESSION.learner_id}/"},
    {"namespacePath": f"/summaries/{SESSION.learner_id}/"},
]


@pytest.fixture
def start(monkeypatch):
    clients = {n: boto3.client(n, region_name="us-east-1") for n in ("bedrock-agentcore-control", "bedrock-agentcore")}
    control, data = map(Stubber, clients.values())
    monkeypatch.setattr(boto3.Session, "client", lambda _, name, **__: clients[name])

    def start(namespaces=NAMESPACES):
        strategies = [
            {
                "strategyId": f"{kind}-0123456789",
                "name": kind,
                "type": kind,
                "namespaces": [path],
                "namespaceTemplates": [path],
            }
            for kind, path in namespaces.items()
        ]
        memory = {"arn": f"arn:aws:bedrock-agentcore:us-east-1:000000000000:memory/{MEMORY}", "id": MEMORY, "name": "t"}
        memory |= {"eventExpiryDuration": 30, "status": "ACTIVE", "createdAt": NOW, "updatedAt": NOW}
        control.add_response("get_memory", {"memory": {**memory, "strategies": strategies}}, {"memoryId": MEMORY})
        provider = AgentCoreMemoryProvider(MEMORY)
        provider.initialize()
        return provider, data

    with control, data:
        yield start
        data.assert_no_pending_responses()


def records(*texts):
    shared = {"memoryRecordId": RECORD_ID, "memoryStrategyId": "s", "namespaces": ["/n"], "createdAt": NOW}
    return {"memoryRecordSummaries": [{**shared, "content": {"text": text}} for text in texts]}


def event(number):
    where = {"memoryId": MEMORY, "actorId": SESSION.learner_id, "sessionId": SESSION.session_id}
    return {**where, "eventId": f"{number}#ab", "eventTimestamp": NOW, "payload": []}


def test_it_reads_all_three_strategies(start):
    provider, aws = start()
    texts = ['{"preference": "Likes owls"}', "Has a quiz", '<topic name="x">Did ratios &amp; rates</topic>']
    for place, text in zip(PLACES, texts, strict=True):
        asked = {"memoryId": MEMORY, "searchCriteria": ANY, "maxResults": 100, **place}
        aws.add_response("retrieve_memory_records", records(text), asked)
    assert provider.enrich_turn(SESSION, "ratios").splitlines() == ["Likes owls", "Has a quiz", "Did ratios & rates"]


def test_a_turn_becomes_an_event(start):
    provider, aws = start()
    said = [
        {"conversational": {"role": r, "content": {"text": t}}} for r, t in (("USER", "Hi"), ("ASSISTANT", "Hello"))
    ]
    asked = {**event(1), "payload": said, "eventTimestamp": ANY}
    del asked["eventId"]
    aws.add_response("create_event", {"event": event(1)}, asked)
    provider.on_turn_complete(SESSION, [HumanMessage("Hi"), AIMessage("Hello")])
    aws.add_client_error("create_event", "ThrottledException", "Said: Hi")
    with pytest.raises(PortableMemoryError, match=r"^AWS answered with ThrottledException\. Check"):
        provider.on_turn_complete(SESSION, [HumanMessage("Hi")])


def test_forgetting_deletes_every_page_of_events_and_then_the_records(start):
    provider, aws = start()
    summary = {"sessionId": SESSION.session_id, "actorId": SESSION.learner_id, "createdAt": NOW}
    aws.add_response("list_sessions", {"sessionSummaries": [summary]})
    aws.add_response("list_events", {"events": [event(1)], "nextToken": "more"})
    aws.add_response("list_events", {"events": [event(2)]})
    for number in (1, 2):
        asked = {name: event(number)[name] for name in ("memoryId", "actorId", "sessionId", "eventId")}
        aws.add_response("delete_event", {"eventId": asked["eventId"]}, asked)
    for place in PLACES:
        aws.add_response("list_memory_records", records("x"), {"memoryId": MEMORY, "maxResults": 100, **place})
        aws.add_response("delete_memory_record", {"memoryRecordId": RECORD_ID})
    provider.on_memory_write(SESSION, MemoryWrite("forget"))
    aws.assert_no_pending_responses()


def test_a_strategy_that_mixes_learners_is_refused(start):
    with pytest.raises(PortableMemoryError, match="would mix learners"):
        start({"SEMANTIC": "/facts/"})
