from dataclasses import replace
from datetime import timedelta

import pytest

from graph._runtime.installed_tutors import TUTORS, provider_on_offer
from graph.agents.base import build_tutor
from learner_memory.providers import MemoryProviderRegistry
from tests.memory.providers.helpers import Recorder, allow, say
from tests.support.scripted import ScriptedModel


def told(provider):
    return repr([call for call in provider.calls if call[0] != "initialize"])


def forgotten(provider):
    return {session.learner_id for session, write in provider.got("on_memory_write") if write.action == "forget"}


@pytest.mark.parametrize("state", ["no grant", "revoked", "memory off"])
def test_without_the_learners_say_so_a_provider_gets_nothing(service, registry_of, state):
    registry = registry_of(provider := Recorder())
    if state != "no grant":
        grant = allow(service, "notes")
        service.grants.revoke(grant.grant_id) if state == "revoked" else service.settings.update(
            "sam", memory_enabled=False
        )
    say(registry, "I like diagrams")
    assert "puzzles" not in registry.enrich_turn("sam", "hello").block
    assert told(provider) == "[]"


def test_a_provider_gets_its_scope_under_a_pseudonym(service, registry_of):
    allow(service, "notes", allowed_categories=["preference"])
    registry = registry_of(provider := Recorder())
    for text in ("I like diagrams", "I live in Leeds", "my password is hunter2"):
        registry.enrich_turn("sam", text)
        say(registry, text)
    assert "Likes diagrams" in told(provider)
    assert not [word for word in ("Leeds", "hunter2", "'sam'", "'s1'") if word in told(provider)]
    assert "provider:notes" in [r.agent_id for r in service.oversight.recipients(grant=service.grants.owner("sam"))]


@pytest.mark.parametrize("act", ["erase memory", "erase learner", "revoke", "correct"])
def test_a_provider_is_told_to_forget_even_if_it_was_down_and_the_process_restarted(service, registry_of, ahead, act):
    grant, owner = allow(service, "notes"), service.grants.owner("sam")
    registry = registry_of(first := Recorder())
    say(registry, "I like diagrams")
    registry.shutdown()
    [item] = service.search_memories(grant=owner)
    {
        "erase memory": lambda: service.erase_memory(item.memory_id),
        "erase learner": lambda: service.erase_learner("sam"),
        "revoke": lambda: service.grants.revoke(grant.grant_id),
        "correct": lambda: service.correct_memory(item.memory_id, "Likes tables", "Wrong.", grant=owner),
    }[act]()

    registry_of(second := Recorder(on_memory_write=lambda: 1 / 0))
    service.notifications.deliver()
    assert not forgotten(second)
    second.before.clear()
    ahead.append(timedelta(minutes=2))
    service.notifications.deliver()
    assert forgotten(second) == {first.got("on_turn_complete")[0][0].learner_id}


def test_a_tutor_uses_a_provider_beside_its_own_recall_and_survives_its_failure(service, monkeypatch):
    monkeypatch.setenv("MEMORY_PROVIDERS", "notes")
    provider, model = Recorder(), ScriptedModel()
    with MemoryProviderRegistry(service, TUTORS["math_tutor"].scope, [provider]) as registry:
        graph = build_tutor(replace(TUTORS["math_tutor"], providers=lambda *_: registry), service, model)
        service.grants.issue("sam", provider_on_offer("notes"))

        def turn(text):
            return graph.invoke({"messages": [("user", text)]}, context={"learner_id": "sam"})

        turn("I like diagrams")
        turn("Show me diagrams of ratios")
        assert "Likes diagrams" in model.prompts[-1][0].text and "Enjoys puzzles" in model.prompts[-1][0].text
        provider.before["enrich_turn"] = lambda: 1 / 0
        report = turn("And again")
        assert report["messages"][-1].text == "Let's begin." and "notes failed" in report["memory_notice"]
    assert len(provider.got("on_turn_complete")) == 3
