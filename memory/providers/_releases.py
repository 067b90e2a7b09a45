"""What an outside provider may be given. Each function runs in the gate under that provider's grant."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from .._base.sensitive_text import is_off_the_record, is_sensitive, redact
from .._base.validation import printable
from .._gate.policy import outside_scope
from .._gate.view import View
from .._recall.episodes import index
from .._recall.prompt_block import without_echo
from ..grants import LEARNER
from ..schema import MemoryItem, Status
from ..scopes import Scope
from ._pseudonyms import Link

_MAX_QUERY = 2_000


def query(view: View, agent: Scope, message: str, states_something: bool) -> str | None:
    """None when the provider may not be asked at all; empty when it may, but may not read the message.

    The message has not been read for memories yet, so it goes only if it could not state one that the provider lacks.
    """
    if not view.settings.all_on():  # what it derived has no category, so no single switch can be applied to it
        return None
    text = redact(without_echo(printable(message)))[:_MAX_QUERY].strip()
    own = view.grant.scope
    neutral = {
        "agent_id": own.agent_id,
        "allowed_purposes": own.allowed_purposes,
        "episodes_of": (),
        "can_write": False,
    }
    sees_as_much = own.covers(agent.replace(**neutral, include_inferred=False))
    if not (text and sees_as_much and view.sees_episodes_of(agent.agent_id)):
        return ""
    if is_sensitive(message) or is_off_the_record(message) or states_something:
        return ""
    view.event.returned = 1
    return text


class Turns(NamedTuple):
    messages: list[AnyMessage]
    memories: list[MemoryItem]
    """Those that the messages state or quote."""


def turns(view: View, agent_id: str, session_id: str, ids: Collection[str], since: datetime | None) -> Turns:
    """As the episode holds them: without secrets or erased words, and only those that this grant can see."""
    for stored in index.visible(view):
        if stored.header and (stored.header.agent_id, stored.header.session_id) == (agent_id, session_id):
            said = [t for t in index.turns_of(view, stored) if t.id in ids and (since is None or t.at >= since)]
            view.note_episodes([stored.header.episode_id] if said else [])
            messages: list[AnyMessage] = [
                (HumanMessage if turn.speaker == LEARNER else AIMessage)(turn.text, id=view.digest("turn", turn.id))
                for turn in said
            ]
            return Turns(messages, view.release(map(view.get, {i for turn in said for i in turn.memory_ids})))
    return Turns([], [])


class Writes(NamedTuple):
    put: list[MemoryItem]
    deleted: list[str]


def writes(view: View, agent: Scope, link: Link, memory_ids: Sequence[str]) -> Writes:
    """These memories, and any that the provider holds and that have changed since. The agent must see them too."""
    entries = filter(None, map(view.entry, dict.fromkeys([*memory_ids, *link.held])))
    changed = [entry for entry in entries if entry.item.version != link.held.get(entry.item.memory_id)]
    put = [
        entry.item
        for entry in changed
        if entry.item.status is Status.ACTIVE and not outside_scope(agent, agent.allowed_purposes[0], entry.label)
    ]
    deleted = [e.item.memory_id for e in changed if e.item not in put and e.item.memory_id in link.held]
    return Writes(view.release(put), deleted)
