from datetime import timedelta

import pytest

from learner_memory.errors import AccessDenied, InvalidInput, NotFound
from learner_memory.grants import Grant
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService


@pytest.fixture
def record(service, owner):
    rows = [
        ("Likes diagrams", "preference", "general", "user_declared"),
        ("Solves linear equations", "mastery", "algebra", "assessed"),
        ("May rush", "mastery", "math", "model_inferred"),
        ("Wants to finish a novel", "goal", "writing", "user_declared"),
    ]
    return {row[0]: service.add_memory(*row, grant=owner) for row in rows}


def seen(service, grant, **options):
    return {item.content for item in service.search_memories(grant=grant, **options)}


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ({"subjects": ["math"]}, {"Likes diagrams", "Solves linear equations", "May rush"}),
        ({"subjects": ["Maths"], "include_inferred": False}, {"Likes diagrams", "Solves linear equations"}),
        ({"subjects": ["algebra"], "include_general": False}, {"Solves linear equations"}),
        ({"subjects": ["writing"]}, {"Likes diagrams", "Wants to finish a novel"}),
        ({"subjects": ["*"], "allowed_categories": ["goal"]}, {"Wants to finish a novel"}),
    ],
)
def test_a_grant_sees_its_scope(service, record, issue, scope, expected):
    assert seen(service, issue(**scope)) == expected


def test_an_item_can_be_limited_to_a_purpose(service, owner, issue):
    service.add_memory("Gets extra time", "constraint", purposes=["assessment"], grant=owner)
    grant = issue(allowed_purposes=["tutoring", "assessment"])
    assert seen(service, grant) == set()
    assert seen(service, grant, purpose="assessment") == {"Gets extra time"}
    with pytest.raises(AccessDenied, match="marketing"):
        seen(service, grant, purpose="marketing")


def test_a_hidden_id_and_a_missing_id_give_the_same_error(service, record, writing):
    messages = set()
    for memory_id in (record["May rush"].memory_id, "missing"):
        for attempt in (
            lambda i: service.get_memory(i, grant=writing),
            lambda i: service.find_id(i, grant=writing),
            lambda i: service.get_version_history(i, grant=writing),
            lambda i: service.correct_memory(i, "Other", "Because", grant=writing, expected_version=7),
            lambda i: service.restore_version(i, 1, grant=writing),
        ):
            with pytest.raises(NotFound) as error:
                attempt(memory_id)
            messages.add(str(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize(
    "scope",
    [{"can_write": False}, {"subjects": ["writing"]}, {"allowed_categories": ["goal"]}, {"include_inferred": False}],
)
def test_a_write_outside_the_scope_is_refused(service, owner, issue, scope):
    with pytest.raises(AccessDenied):
        service.add_memory("May rush", "mastery", "math", "model_inferred", grant=issue(**scope))
    assert service.get_profile(grant=owner).memories == []


def test_an_ended_grant_says_so(service, clock, issue):
    brief = service.grants.issue("alice", Scope(agent_id="app"), expires_at=clock.now + timedelta(hours=1))
    revoked = issue()
    assert seen(service, brief) == seen(service, revoked) == set()
    clock.skip(hours=1)
    service.grants.revoke(revoked.grant_id)
    with pytest.raises(AccessDenied, match="expired"):
        seen(service, brief)
    with pytest.raises(AccessDenied, match="revoked"):
        seen(service, revoked)


def test_a_hand_built_grant_is_recorded_and_the_stored_one_wins(service, record, clock):
    scope = Scope(agent_id="app", allowed_subjects=["algebra"])
    grant = Grant(grant_id="g-1", learner_id="alice", agent_id="app", scope=scope, expires_at=clock.now + timedelta(1))
    assert seen(service, grant) == {"Likes diagrams", "Solves linear equations"}
    for wider in (
        grant.replace(scope=scope.replace(allowed_subjects=["math"])),
        grant.replace(scope=scope.replace(can_write=True)),
        grant.replace(expires_at=None),
        grant.replace(learner_id="bob"),
    ):
        with pytest.raises(AccessDenied):
            seen(service, wider)
    service.grants.narrow("g-1", scope.replace(allowed_categories=["preference"]))
    assert seen(service, grant) == {"Likes diagrams"}
    service.grants.revoke("g-1")
    with pytest.raises(AccessDenied, match="revoked"):
        seen(service, grant)


def test_a_default_grant_is_issued_once_and_renewed_only_on_request(service, record, math):
    service.grants.revoke(math.grant_id)
    assert service.grants.default("alice", math.scope).revoked_at is not None
    renewed = service.grants.renew(math.grant_id)
    assert service.grants.default("alice", math.scope) == renewed
    assert "May rush" in seen(service, renewed)
    with pytest.raises(AccessDenied, match="revoked"):
        seen(service, math)


def test_only_the_learner_manages_grants(service, math, writing):
    for attempt in (
        lambda: service.grants.revoke(writing.grant_id, grant=math),
        lambda: service.grants.issue("alice", math.scope, grant=math),
        lambda: service.grants.list("alice", grant=service.grants.owner("bob")),
    ):
        with pytest.raises(AccessDenied):
            attempt()
    with pytest.raises(InvalidInput, match="only be narrowed"):
        service.grants.narrow(math.grant_id, math.scope.replace(allowed_subjects=["*"]))


def test_a_revocation_fails_a_write_in_flight():
    with PortableMemoryService.from_env() as one, PortableMemoryService.from_env() as other:
        grant = one.grants.issue("alice", Scope(agent_id="app", can_write=True))

        class RevokesWhenChecked(dict):
            """The write has been authorized by the time that its metadata is looked at."""

            def __bool__(self):
                other.grants.revoke(grant.grant_id)
                return False

        with pytest.raises(AccessDenied, match="revoked"):
            one.add_memory("Likes chess", "preference", grant=grant, metadata=RevokesWhenChecked())
        assert one.get_profile(grant=one.grants.owner("alice")).memories == []


def test_similar_learner_ids_stay_apart(service):
    learners = ["k_1", "k-1", "k_10", "K_1", "k.1@school.example", "*"]
    for learner in learners:
        service.add_memory(f"Is {learner}", "fact", grant=service.grants.owner(learner))
    for learner in learners:
        assert seen(service, service.grants.owner(learner)) == {f"Is {learner}"}
