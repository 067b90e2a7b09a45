from datetime import UTC, datetime, timedelta

import pytest

from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService
from tests.support.services import BACKENDS


class Clock:
    """Moves a millisecond at each look, and further when told to."""

    def __init__(self):
        self.now = datetime(2026, 3, 3, 12, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def skip(self, **time):
        self.now += timedelta(**time)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=BACKENDS)
def service(request, storage, clock):
    with PortableMemoryService.from_env(storage(request.param), clock=clock) as made:
        yield made


@pytest.fixture
def owner(service):
    return service.grants.owner("alice")


@pytest.fixture
def issue(service):
    def issue(agent_id="app", subjects=("math",), learner="alice", **scope):
        return service.grants.issue(
            learner, Scope(agent_id=agent_id, allowed_subjects=subjects, **{"can_write": True, **scope})
        )

    return issue


@pytest.fixture
def math(service):
    return service.grants.default("alice", Scope(agent_id="math_tutor", allowed_subjects=["math"], can_write=True))


@pytest.fixture
def writing(service):
    return service.grants.default(
        "alice", Scope(agent_id="writing_coach", allowed_subjects=["writing"], can_write=True)
    )
