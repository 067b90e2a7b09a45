"""Other memory services beside ours, and ours for agents that are not graphs."""

from .._recall.prompt_block import EchoFilter, build_memory_context_block, sanitize_context
from .._turn.fenced_model import inject_memory_context
from ._portable import PortableMemoryProvider
from ._protocol import Capability, MemoryProvider, MemoryWrite, Session
from ._registry import Deadlines, Enrichment, MemoryProviderRegistry
from ._runner import installed_providers

__all__ = [
    "Capability",
    "Deadlines",
    "EchoFilter",
    "Enrichment",
    "MemoryProvider",
    "MemoryProviderRegistry",
    "MemoryWrite",
    "PortableMemoryProvider",
    "Session",
    "build_memory_context_block",
    "inject_memory_context",
    "installed_providers",
    "sanitize_context",
]
