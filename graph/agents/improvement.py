""" "I'm better now": both tutors store it as the learner's own words, and then check it."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from graph.agents.circumstances import Circumstances, lesson_goes_on
from memory.nodes import MemoryLayer
from memory.schema import MAX_QUOTE_LENGTH, Action, Decision, Evidence, SourceType, Status
from memory.turn.threads import learner_messages
from memory.turn.turn import notices
from memory.values import utc_now

_IMPROVED = re.compile(
    r"(?:^|[.,!] ?|\b(?:but|think|ok|so) )(?:i(?:['’]?m| am|['’]?ve got(?:ten)?| have got(?:ten)?| got) "
    r"(?:(?:much|way|a lot|a bit|getting|so much) )?better|i(?:['’]?ve| have) improved)"
    r"(?: now)?(?: (?:at|with|in) ([\w '’-]{1,40}?))?(?: now)?(?: tho(?:ugh)?| lol)? ?(?:[.,!]|$)",
    re.IGNORECASE,
)
_WHAT_WE_ARE_DOING = re.compile(r"\b(?:it|this|these|them)\b", re.IGNORECASE)
_ACTIONS = {Status.ACTIVE: Action.ACCEPT, Status.PENDING: Action.PENDING, Status.DISPUTED: Action.DISPUTE}


class Claim(NamedTuple):
    quote: str
    topic: str
    """Empty when they named none."""


def find_claim(text: str, is_taught_here: Callable[[str], object]) -> Claim | None:
    """Being better at art is no business of a tutor that does not teach it."""
    if not (found := _IMPROVED.search(text.strip())):
        return None
    quote, topic = found[0].strip(" .,!"), re.sub(r" now$", "", found[1] or "")
    if topic and is_taught_here(topic):
        return Claim(quote, topic)
    return Claim(quote, "") if not topic or _WHAT_WE_ARE_DOING.search(topic) else None


def store_claim(
    layer: MemoryLayer, state: Mapping[str, Any], learner: Circumstances, claim: Claim, subject: str
) -> list[dict[str, Any]]:
    """Returns the notices of what was committed."""
    if any(not known.memory_id for known in learner.declared("mastery")):
        return []  # extraction stores its own after the reply
    now, message_id = utc_now(), learner_messages(state["messages"])[-1].id
    with lesson_goes_on():
        store = layer.store(state)
        item = store.service.add_memory(
            f"Feels better at {claim.topic} now",
            "mastery",
            subject,
            SourceType.USER_DECLARED,
            grant=store.grant,
            evidence=[Evidence(quote=claim.quote[:MAX_QUOTE_LENGTH], at=now, message_id=message_id)],
        )
        if item.updated_at >= now and (action := _ACTIONS.get(item.status)):
            return notices(Decision(action=action, memory_id=item.memory_id, reason=item.reason, content=item.content))
    return []
