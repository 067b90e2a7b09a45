from datetime import UTC, datetime

import pytest

from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService

NOW = datetime(2026, 3, 3, 16, tzinfo=UTC)  # a Tuesday
SUBJECTS = {"math": "math_tutor", "writing": "writing_coach", "science": "science_tutor"}


class Learner:
    """One learner, and the tutors that hear them."""

    def __init__(self, service):
        self.service = service
        self.owner = service.grants.owner("alice")

    def tutor(self, subject="math"):
        scope = Scope(agent_id=SUBJECTS[subject], allowed_subjects=[subject], can_write=True)
        return self.service.grants.default("alice", scope)

    def says(self, *messages, to="math", asked=None, **options):
        context = [("assistant", asked)] if asked else []
        return [
            decision
            for message in messages
            for decision in self.service.observe(message, grant=self.tutor(to), context=context, **options)
        ]

    def memories(self, status="active"):
        return [item for item in self.service.get_profile(grant=self.owner).memories if item.status == status]

    def notes(self, status="active"):
        return [item.content for item in self.memories(status)]


@pytest.fixture
def learner_with():
    return lambda env, clock=lambda: NOW: Learner(
        PortableMemoryService.from_env({"STORAGE_BACKEND": "memory", **env}, clock=clock)
    )


@pytest.fixture
def tagged(learner_with, model_folder):
    return learner_with({"EMBEDDING_MODEL": model_folder})


@pytest.fixture(params=["rules alone", pytest.param("with the tagger", marks=pytest.mark.server)])
def learner(request, learner_with):
    return learner_with({"EMBEDDER": "none"}) if request.param == "rules alone" else request.getfixturevalue("tagged")
