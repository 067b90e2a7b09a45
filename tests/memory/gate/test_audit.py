import sqlite3
from contextlib import closing

import pytest

from learner_memory.errors import AccessDenied
from learner_memory.grants import Grant
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService


def test_a_search_is_logged_with_available_against_returned(service, owner, writing):
    shown = service.add_memory("Likes diagrams", "preference", grant=owner)
    service.add_memory("May rush", "mastery", "math", grant=owner)
    service.search_memories(grant=writing)
    [entry] = service.audit_log.query(learner_id="alice", operation="search")
    assert (entry.agent_id, entry.grant_id, entry.memory_ids) == ("writing_coach", writing.grant_id, [shown.memory_id])
    assert (entry.total_available, entry.withheld, entry.returned_after_scope) == (2, 1, 1)
    [own] = service.audit_log.query(grant=writing)
    assert (own.total_available, own.withheld, own.returned_after_scope) == (None, None, 1)


def test_refusals_are_logged(service, writing):
    with pytest.raises(AccessDenied):
        service.add_memory("May rush", "mastery", "math", grant=writing)
    assert [(e.operation, e.outcome) for e in service.audit_log.query(agent_id="writing_coach")] == [("add", "denied")]


def test_queries_by_learner_and_time(service, clock):
    service.add_memory("Likes chess", "preference", grant=service.grants.owner("alice"))
    clock.skip(days=1)
    middle = clock()
    service.add_memory("Likes go", "preference", grant=service.grants.owner("bob"))
    assert [e.learner_id for e in service.audit_log.query()] == ["alice", "bob"]
    assert [e.learner_id for e in service.audit_log.query(since=middle)] == ["bob"]
    assert [e.learner_id for e in service.audit_log.query(until=middle)] == ["alice"]
    assert [e.learner_id for e in service.audit_log.query(limit=1)] == ["bob"]


@pytest.fixture
def logged(home):
    with PortableMemoryService.from_env() as service, closing(sqlite3.connect(home / "memory.sqlite3")) as database:
        scope = Scope(agent_id="app", can_write=True)
        grant = Grant(grant_id="for-zanzibar", learner_id="zanzibar", agent_id="app", scope=scope)
        item = service.add_memory("Likes zanzibar", "preference", grant=grant)
        service.correct_memory(item.memory_id, "Loves zanzibar", "zanzibar", grant=grant)
        service.search_memories("zanzibar", grant=grant)
        yield service, database


def test_the_log_holds_no_learner_text(logged):
    _, database = logged
    rows = database.execute("SELECT * FROM store WHERE namespace NOT LIKE 'learners.%'").fetchall()
    assert len(rows) > 4
    assert "zanzibar" not in repr(rows)


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE store SET value = replace(value, 'correct', 'search') WHERE namespace LIKE 'audit.%.entries.'",
        "UPDATE store SET value = 'junk' WHERE namespace LIKE 'audit.%.entries.' AND key = '000000000002'",
        "DELETE FROM store WHERE namespace LIKE 'audit.%.entries.' AND key = '000000000002'",
        "DELETE FROM store WHERE namespace LIKE 'audit.%.entries.' AND key = '000000000004'",
        "DELETE FROM store WHERE namespace LIKE 'audit.%.head.'",
        "DELETE FROM store WHERE namespace LIKE 'audit.%'",
    ],
)
def test_tampering_shows_and_later_use_does_not_hide_it(logged, tampering):
    service, database = logged
    assert service.audit_log.verify("zanzibar").entries == 4
    assert service.audit_log.verify().ok
    with database:
        database.execute(tampering)
    assert not service.audit_log.verify("zanzibar").ok
    assert not service.audit_log.verify().ok
    service.search_memories(grant=service.grants.owner("zanzibar"))
    assert not service.audit_log.verify().ok
