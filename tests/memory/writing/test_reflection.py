import time
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import pytest

from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService, parts_of
from learner_memory.worker import Worker


def active(service):
    return [item.content for item in service.search_memories(grant=service.grants.owner("alice"))]


def test_a_stale_dispute_is_settled_and_can_be_undone(service, owner, clock):
    service.observe("My name is Ana", grant=owner)
    [disputed] = service.observe("My name is Bea", grant=owner)
    clock.skip(days=13)
    assert service.reflect("alice") == []
    clock.skip(days=1)
    assert [d.action for d in service.reflect("alice")] == ["settle"]
    assert (active(service), service.get_disputes(grant=owner)) == (["Name is Ana"], [])
    service.restore_version(disputed.memory_id, 1, grant=owner)
    assert active(service) == ["Name is Bea"]


def test_guesses_fade_and_the_learners_words_do_not(service, owner, math, clock):
    guess = service.add_memory("May rush", "mastery", "math", confidence=0.48, grant=math)
    service.observe("I like chess", grant=owner)
    clock.skip(days=31)
    assert [d.action for d in service.reflect() + service.reflect()] == ["fade"]
    assert service.get_memory(guess.memory_id, grant=owner).confidence == pytest.approx(0.36)
    clock.skip(days=100)
    assert [d.action for d in service.reflect()] == ["expire"]
    assert active(service) == ["Likes chess"]


def test_a_past_deadline_is_closed(service, owner, clock):
    service.observe("my quiz is tomorrow", grant=owner)
    assert (len(active(service)), service.reflect()) == (1, [])
    clock.skip(days=3)
    assert active(service) == []
    assert [d.action for d in service.reflect()] == ["expire"]


def test_what_agents_wrote_unseen_by_each_other_is_reconciled(service, math, issue):
    for guess in ("Likes chess", "Lives in Leeds"):
        service.add_memory(guess, "preference" if "chess" in guess else "fact", grant=issue())
    service.observe("I like chess and I live in York", grant=issue(include_inferred=False))
    assert len(active(service)) == 4
    assert sorted(d.action for d in service.reflect()) == ["merge", "supersede"]
    assert {(i.content, i.source_type) for i in service.search_memories(grant=math)} == {
        ("Likes chess", "user_declared"),
        ("Lives in York", "user_declared"),
    }


def test_entities_are_merged_only_when_there_is_no_doubt(service, owner):
    for message in (
        "I have a dog",
        "I have a dog named Max",
        "I have a cat",
        "I have a cat named Tom",
        "I have a cat named Kit",
    ):
        service.observe(message, grant=owner)
    assert [(d.action, d.content) for d in service.reflect()] == [("merge", "Has a dog named Max")]


def test_two_at_once_do_each_step_once(clock):
    with PortableMemoryService.from_env(clock=clock) as one, PortableMemoryService.from_env(clock=clock) as other:
        grant = one.grants.issue("alice", Scope(agent_id="app", can_write=True))
        for n in range(30):
            one.add_memory(f"Guess {n}", "fact", grant=grant)
        clock.skip(days=31)
        with ThreadPoolExecutor(2) as pool:
            assert sum(pool.map(lambda service: len(service.reflect()), (one, other))) == 30
        assert {item.version for item in one.get_profile(grant=grant).memories} == {2}
        assert one.audit_log.verify().ok


def test_the_worker_reflects_in_the_background(service, math, clock):
    service.add_memory("May rush", "mastery", "math", grant=math)
    with Worker(service, reflect_seconds=0.01):
        clock.skip(days=365)
        for _ in range(3_000):
            if not active(service):
                break
            time.sleep(0.01)
    assert active(service) == []


def test_workers_share_the_learners_between_them(service, monkeypatch):
    visits, learners = Queue(), [f"learner-{n}" for n in range(6)]
    for learner in learners:
        service.add_memory("Likes chess", "preference", grant=service.grants.owner(learner))
    monkeypatch.setattr(parts_of(service).reflector, "reflect", visits.put)
    with Worker(service), Worker(service):
        assert sorted(visits.get(timeout=60) for _ in learners) == learners
    assert visits.empty()
