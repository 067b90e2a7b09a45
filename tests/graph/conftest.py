import pytest

from learner_memory.service import PortableMemoryService


@pytest.fixture
def service():
    return PortableMemoryService()
