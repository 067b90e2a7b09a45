"""A model may word the reason why reflection settled a dispute. Reflection works without one."""

import json
import logging
from typing import TYPE_CHECKING

from pydantic import BaseModel

from memory.errors import ModelError
from memory.safety import gives_orders, holds_secret, is_sensitive
from memory.schema import MemoryItem
from memory.structured import ask
from memory.values import printable
from memory.words import terms

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

log = logging.getLogger(__name__)

_EXPLAIN = """Two notes about a learner disagreed, and one was kept. The user gives you both and the rule, as JSON data.
Explain the choice to the learner, who is 14, in one short, kind sentence. Do not repeat what either note says."""
_LONGEST_EXPLANATION = 240


class Explanation(BaseModel):
    """Why one note was kept."""

    explanation: str


class Judge:
    def __init__(self, model: "BaseChatModel") -> None:
        self._model = model

    def explain(self, kept: MemoryItem, dropped: MemoryItem, rule: str) -> str | None:
        try:
            case = json.dumps({"kept": kept.content, "set_aside": dropped.content, "rule": rule}, ensure_ascii=False)
            text = " ".join(printable(ask(self._model, Explanation, _EXPLAIN, case).explanation).split())
        except ModelError as error:
            log.warning("A dispute was explained without the model. %s", error)
            return None
        # A reason that quoted one side would outlive its erasure, and show it to those who see only the other.
        quotes = set(terms(text)) & (set(terms(kept.content)) ^ set(terms(dropped.content)))
        unfit = quotes or holds_secret(text) or gives_orders(text) or is_sensitive(text)
        return None if unfit or not 0 < len(text) <= _LONGEST_EXPLANATION else text
