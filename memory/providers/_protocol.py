"""What a memory provider is, and what it is given."""

from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol, runtime_checkable

from langchain_core.messages import AnyMessage


class Capability(StrEnum):
    """The hooks that a provider wants called. Every provider is told to forget, whatever it names."""

    ENRICH = "enrich"
    WRITES = "writes"
    TURNS = "turns"
    COMPRESS = "compress"


@dataclass(frozen=True)
class Session:
    """For an outside provider, `learner_id` and `session_id` are pseudonyms. Keep all that you store by the first."""

    learner_id: str
    agent_id: str
    session_id: str = ""
    time_zone: str | None = None
    """The learner's, as an IANA name. An outside provider is not given it."""


@dataclass(frozen=True)
class MemoryWrite:
    action: Literal["put", "delete", "forget"]
    """`put` adds or replaces one memory, and `delete` drops one. `forget` is everything held for this learner id."""
    memory_id: str = ""
    content: str = ""
    category: str = "fact"
    subject: str = "general"
    source_type: str = "model_inferred"
    reason: str = ""
    """Why to forget: `erased`, `corrected`, `revoked` and so on. The same `forget` may come more than once."""


@runtime_checkable
class MemoryProvider(Protocol):
    """Any method may be `async`. Calls come from several threads at once."""

    @property
    def name(self) -> str:
        """Lower case. Its grants are given to `provider:<name>`."""

    def is_available(self) -> bool | Awaitable[bool]:
        """Asked before `initialize`, and again at each later call for as long as either fails."""

    def initialize(self) -> Awaitable[None] | None:
        """Connects, before any hook is called."""

    def shutdown(self) -> Awaitable[None] | None:
        """Releases what `initialize` opened."""

    def capabilities(self) -> Collection[Capability] | Awaitable[Collection[Capability]]:
        """The hooks that it wants called."""

    def enrich_turn(self, session: Session, query: str) -> str | Awaitable[str]:
        """What bears on the query, one note a line, best first. With an empty query, what is most useful."""

    def on_memory_write(self, session: Session, write: MemoryWrite) -> Awaitable[None] | None:
        """Applies `write`. Raise if a `forget` could not be carried out: it is then sent again."""

    def on_turn_complete(self, session: Session, messages: Sequence[AnyMessage]) -> Awaitable[None] | None:
        """The learner's and the agent's messages in one turn."""

    def on_compress(self, session: Session, messages: Sequence[AnyMessage]) -> Awaitable[None] | None:
        """Messages that are about to leave the thread."""
