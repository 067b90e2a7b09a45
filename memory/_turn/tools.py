"""Memory tools for a model. They leave ids in the thread; the next prompt resolves those through the gate."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import InjectedState

from .._base.validation import utc_now
from .._base.words import same_words, terms
from .._gate.maturity import Breach
from .._recall.prompt_block import SHORT_ID, without_echo
from ..errors import InvalidInput, PortableMemoryError
from ..schema import MAX_QUOTE_LENGTH, Evidence, SourceType, Status
from .turn import Turn, TurnStore

_State = Annotated[Any, InjectedState]
_Result = tuple[str, dict[str, Any]]
_Answer = tuple[dict[str, Any], dict[str, Any]]
_SEARCH_LIMIT = 20
_SEE_BLOCK = "Read it in the learner_memory block of your instructions."
_CLAUSE = re.compile(r'[^.,;!?"“”\n]+\??')
_NEGATION = re.compile(r"\b(?:not|never|cannot|no longer|\w+n['’]t|(?:do|does|did|ca|is)nt)\b", re.IGNORECASE)


def memory_tools(turn_of: Callable[[Any], Turn]) -> list[BaseTool]:
    """Search, correct, history, export and past lessons. The model never chooses the learner or the grant.

    `turn_of` gives the turn that a graph's state is in.
    """

    def run(state: Any, work: Callable[[TurnStore], _Answer]) -> _Result:
        try:
            answer, artifact = work(turn_of(state).store)
        except PortableMemoryError as error:
            # Plain text, because a checkpoint would store an enum under the name of its module.
            answer, artifact = {"error": str(error)}, {"breach": error.breach and str(error.breach)}
        return json.dumps(answer, ensure_ascii=False), artifact

    @tool(response_format="content_and_artifact")
    def search_memory(state: _State, query: str = "") -> _Result:
        """Search what is remembered about the learner. An empty query lists the newest memories."""

        def work(store: TurnStore) -> _Answer:
            hits = store.search(store.namespace, query=query, limit=_SEARCH_LIMIT + 1)
            ids = [hit.value["memory_id"] for hit in hits[:_SEARCH_LIMIT]]
            answer = {"found": [i[:SHORT_ID] for i in ids], "more": len(hits) > len(ids)}
            return {**answer, "note": _SEE_BLOCK if ids else "Nothing matches."}, {"memory_ids": ids}

        return run(state, work)

    @tool(response_format="content_and_artifact")
    def correct_memory(
        state: _State, memory_id: str, new_content: str, reason: str, learner_quote: str = ""
    ) -> _Result:
        """Correct a memory. new_content is a short statement such as "Likes chess". When the learner asked for the
        change, put their exact words from this turn in learner_quote and use only those words in new_content.
        Otherwise it counts as your guess."""

        def work(store: TurnStore) -> _Answer:
            evidence = _grounding(turn_of(state), learner_quote, new_content)
            item = store.service.correct_memory(
                store.service.find_id(memory_id, grant=store.grant),
                new_content,
                reason,
                grant=store.grant,
                new_source_type=SourceType.USER_DECLARED if evidence else SourceType.MODEL_INFERRED,
                evidence=evidence or None,
            )
            if item.status is Status.PENDING:
                notice = {"action": "pending", "memory_id": None, "reason": item.reason, "content": item.content}
                return {"error": "Nothing changed yet: that waits for the learner's approval."}, {"changed": [notice]}
            notice = {"action": "correct", "memory_id": item.memory_id, "reason": item.reason, "content": item.content}
            answer = {"corrected": item.memory_id[:SHORT_ID], "version": item.version, "source": item.source_type}
            return answer, {"memory_ids": [item.memory_id], "changed": [notice]}

        return run(state, work)

    @tool(response_format="content_and_artifact")
    def show_memory_history(state: _State, memory_id: str) -> _Result:
        """Show the versions of one memory, each with its reason."""

        def work(store: TurnStore) -> _Answer:
            full_id = store.service.find_id(memory_id, grant=store.grant)
            return {"history_of": full_id[:SHORT_ID], "note": _SEE_BLOCK}, {"history_ids": [full_id]}

        return run(state, work)

    @tool(response_format="content_and_artifact")
    def export_memory(state: _State, format: Literal["clr", "caliper"] = "clr") -> _Result:
        """Save what you can see of the learner's record to a file, as CLR or Caliper. Only when the learner asks."""
        return run(state, lambda store: ({"saved_to": store.save_export(format)}, {}))

    @tool(response_format="content_and_artifact")
    def recall_lessons(state: _State, query: str = "") -> _Result:
        """Look through your past lessons with the learner, by topic or time ("ratios", "last week", "on Monday").
        An empty query gives the last lesson."""

        def work(store: TurnStore) -> _Answer:
            found = store.look_back(query, turn_of(state).session_id or None)
            lessons = sum(":" not in reference for reference in found)
            return {"lessons": lessons, "note": _SEE_BLOCK if found else "Nothing matches."}, {"lessons": found}

        return run(state, work)

    return [recall_lessons, search_memory, correct_memory, show_memory_history, export_memory]


def _grounding(turn: Turn, quote: str, content: str) -> list[Evidence]:
    """A correction is the learner's own only if they just said the quote, and the quote holds the new wording."""
    if not quote.strip():
        return []
    for message in turn.said:
        if same_words(quote) in same_words(without_echo(message.text)):
            if _states(turn, message.text, quote, content):
                return [Evidence(quote=quote[:MAX_QUOTE_LENGTH], at=utc_now(), message_id=message.id)]
            return []
    raise InvalidInput(
        "The learner did not say that in this turn. Copy their exact words, or leave the quote out.",
        breach=Breach.UNGROUNDED,
    )


def _states(turn: Turn, message: str, quote: str, content: str) -> bool:
    """The content adds no word to the quote, and its clause in the message neither asks it nor says the opposite."""
    wording = _wording(content)
    stated = {same_words(found.content) for found in turn.preview(quote)}
    if not wording or not (wording <= _wording(quote) or same_words(content) in stated):
        return False
    quoted = _wording(quote)
    return all(
        any(
            not clause.endswith("?") and bool(_NEGATION.search(clause)) == bool(_NEGATION.search(part))
            for clause in _CLAUSE.findall(message)
            if _wording(clause) >= _wording(part) & quoted
        )
        for part in _CLAUSE.findall(content)
    )


def _wording(text: str) -> set[str]:
    return set(terms(_NEGATION.sub(" ", text)))
