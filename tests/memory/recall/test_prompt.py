from datetime import timedelta

from learner_memory._base.config import RecallSettings
from learner_memory._recall.search import for_prompt
from learner_memory.service import PortableMemoryService, parts_of
from tests.memory.recall.helpers import NOW, remember

HOBBIES = [f"Owns a {thing}" for thing in ("kite", "drum", "bike", "tent", "robot", "globe", "loom", "canoe")]


def service_with(clock=lambda: NOW, **settings):
    return PortableMemoryService(embedder=None, recall=RecallSettings(**settings), clock=clock)


def notes(service, message, asked_for=()):
    def work(view):
        return [history[-1].content for history in for_prompt(view, parts_of(service).engine, message, asked_for, ())]

    return service._gate.read(service.grants.owner("alice"), "search", work)


def test_the_order_is_asked_for_standing_relevant_recent():
    service = service_with(top_k=2)
    remember(service, "Needs large print", category="constraint")
    remember(service, "Prefers short sessions", category="preference", source_type="model_inferred")
    remember(service, "Prefers diagrams", category="preference")
    kite, *_ = remember(service, *HOBBIES)
    assert notes(service, "drum, bike or tent?", [kite.memory_id]) == [
        "Owns a kite",
        *("Needs large print", "Prefers diagrams", "Prefers short sessions"),
        *("Owns a tent", "Owns a bike"),
        *("Owns a canoe", "Owns a loom"),
    ]


def test_a_top_k_of_zero_leaves_the_standing_needs():
    service = service_with(top_k=0)
    remember(service, "Needs large print", category="constraint")
    remember(service, *HOBBIES)
    assert notes(service, "kite") == ["Needs large print"]


def test_many_preferences_do_not_crowd_out_a_constraint():
    service = service_with(top_k=0)
    remember(service, "Needs large print", category="constraint")
    remember(service, *(f"Learns well from worksheet{n}" for n in range(20)), category="preference")
    assert notes(service, "hello")[0] == "Needs large print"


def test_needs_that_were_rejected_or_ran_out_are_left_out():
    times = [NOW]
    service = service_with(clock=lambda: times[-1])
    [wrong] = remember(service, "Needs large print", category="constraint")
    remember(service, "Cannot write until the cast is off", category="constraint", due=NOW.date() + timedelta(days=2))
    assert len(notes(service, "print")) == 2
    service.reject_memory(wrong.memory_id, grant=service.grants.owner("alice"))
    times.append(NOW + timedelta(days=9))
    assert notes(service, "print") == []
