import pytest

from learner_memory.errors import NotFound
from tests.memory.exchange.records import item, snapshot


def test_an_empty_record_cannot_be_exported():
    with pytest.raises(NotFound, match="nothing to export"):
        snapshot()


def test_two_learners_memories_never_share_a_urn():
    other = snapshot([item()], learner_urn="urn:uuid:00000000-0000-4000-8000-000000000000")
    assert snapshot([item()]).memory_urn(item()) != other.memory_urn(item())
