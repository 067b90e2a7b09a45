from contextlib import ExitStack
from datetime import timedelta

import pytest

from learner_memory._base.validation import utc_now
from learner_memory.providers import MemoryProviderRegistry, PortableMemoryProvider
from learner_memory.service import PortableMemoryService
from tests.memory.providers.helpers import AGENT


@pytest.fixture
def ahead():
    """Append a timedelta to move the service's clock."""
    return []


@pytest.fixture
def service(ahead):
    return PortableMemoryService(embedder=None, clock=lambda: utc_now() + sum(ahead, timedelta()))


@pytest.fixture
def registry_of(service):
    """Ours, and the given ones."""
    with ExitStack() as stack:
        yield lambda *providers, **options: stack.enter_context(
            MemoryProviderRegistry(service, AGENT, [PortableMemoryProvider(service, AGENT), *providers], **options)
        )
