"""Amazon Bedrock AgentCore Memory as an outside provider."""

import html
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from .._base.config import Config
from .._base.validation import utc_now
from .._recall.prompt_block import sanitize_context
from ..errors import InvalidInput
from ._protocol import Capability, MemoryWrite, Session
from ._runner import ProviderFailed

_NOTES = {"USER_PREFERENCE": 4, "SEMANTIC": 4, "SUMMARIZATION": 2}
"""The strategies that are read, and how many records each may add to a prompt."""
_MAX_PAYLOAD = 100
_MEMORY_ID = r"(arn:[\w:-]+:memory/)?[a-zA-Z][\w-]{0,99}-[a-zA-Z0-9]{10}"
_NOT_FOUND = "ResourceNotFoundException"


class _Strategy(NamedTuple):
    kind: str
    strategy_id: str
    template: str

    def place(self, memory_id: str, actor: str) -> dict[str, str]:
        """One namespace, or the tree of them when there is one for each session."""
        filled = self.template
        for name, value in (("actorId", actor), ("memoryStrategyId", self.strategy_id), ("memoryId", memory_id)):
            filled = filled.replace(f"{{{name}}}", value)
        known, more, _ = filled.partition("{")
        return {"namespacePath": known[: known.rfind("/") + 1]} if more else {"namespace": known}


class AgentCoreMemoryProvider:
    """`memory_id` names a memory that you have made in AWS. By default it is AGENTCORE_MEMORY_ID."""

    name = "agentcore"

    def __init__(self, memory_id: str | None = None, *, region: str | None = None) -> None:
        if find_spec("boto3") is None:
            raise InvalidInput(
                "This provider needs an extra. Install it: pip install 'portable-learner-memory[agentcore-memory]'"
            )
        given = memory_id or os.environ.get("AGENTCORE_MEMORY_ID", "").strip()
        if not re.fullmatch(_MEMORY_ID, given, re.ASCII):
            raise InvalidInput("Set AGENTCORE_MEMORY_ID to the id of an AgentCore memory, such as tutors-a1B2c3D4e5.")
        self._memory_id = given.rpartition("/")[2]
        self._region = region or (given.split(":")[3] if given.count(":") > 3 else Config.from_env().aws_region)
        self._strategies: list[_Strategy] = []
        self._client: Any = None

    def is_available(self) -> bool:
        return True

    def initialize(self) -> None:
        import boto3
        from botocore.config import Config as ClientConfig

        session = boto3.Session(region_name=self._region)
        config = ClientConfig(connect_timeout=3, read_timeout=10, retries={"total_max_attempts": 3, "mode": "standard"})
        with _explained():
            control = session.client("bedrock-agentcore-control", config=config)
            found = control.get_memory(memoryId=self._memory_id)["memory"].get("strategies", [])
            control.close()
        self._strategies = [
            _Strategy(strategy["type"], strategy["strategyId"], template)
            for strategy in found
            for template in strategy.get("namespaceTemplates") or strategy["namespaces"]
        ]
        for strategy in self._strategies:
            if strategy.place(self._memory_id, "one") == strategy.place(self._memory_id, "another"):
                raise ProviderFailed(
                    f"The strategy {strategy.strategy_id} would mix learners' records. "
                    "Put {actorId} in its namespace, in a part of its own before any {sessionId}."
                )
        self._client = session.client("bedrock-agentcore", config=config)

    def shutdown(self) -> None:
        self._client.close()

    def capabilities(self) -> set[Capability]:
        return {Capability.ENRICH, Capability.TURNS}

    def enrich_turn(self, session: Session, query: str) -> str:
        read = (strategy for strategy in self._strategies if strategy.kind in _NOTES)
        with _explained():
            notes = [self._notes(strategy, session.learner_id, query.strip()) for strategy in read]
        return "\n".join(filter(None, chain.from_iterable(zip_longest(*notes))))

    def on_memory_write(self, session: Session, write: MemoryWrite) -> None:
        """Events go first, so that no record is derived from them afterwards."""
        if write.action != "forget":
            return
        actor = {"actorId": session.learner_id}
        # Each list is read to its end before anything in it is deleted, or deleting would shift its pages.
        with _explained():
            for summary in list(self._items("list_sessions", "sessionSummaries", **actor)):
                where = {**actor, "sessionId": summary["sessionId"]}
                for event in list(self._items("list_events", "events", **where, includePayloads=False)):
                    self._delete("delete_event", **where, eventId=event["eventId"])
            for strategy in self._strategies:
                place = strategy.place(self._memory_id, session.learner_id)
                for record in list(self._items("list_memory_records", "memoryRecordSummaries", **place)):
                    self._delete("delete_memory_record", memoryRecordId=record["memoryRecordId"])

    def on_turn_complete(self, session: Session, messages: Sequence[AnyMessage]) -> None:
        payload = [
            {"conversational": {"role": "USER" if m.type == "human" else "ASSISTANT", "content": {"text": m.text}}}
            for m in messages
            if m.text.strip()
        ]
        for start in range(0, len(payload), _MAX_PAYLOAD):
            with _explained():
                self._client.create_event(
                    memoryId=self._memory_id,
                    actorId=session.learner_id,
                    sessionId=session.session_id,
                    eventTimestamp=utc_now(),
                    payload=payload[start : start + _MAX_PAYLOAD],
                )

    def on_compress(self, session: Session, messages: Sequence[AnyMessage]) -> None:
        """It was sent each turn as it ended, and its summary strategy has them."""

    def _notes(self, strategy: _Strategy, actor: str, query: str) -> list[str]:
        place, count = strategy.place(self._memory_id, actor), _NOTES[strategy.kind]
        which = {"memoryStrategyId": strategy.strategy_id}
        criteria = {"searchCriteria": {**which, "searchQuery": query, "topK": count}} if query else which
        operation = "retrieve_memory_records" if query else "list_memory_records"
        records = islice(self._items(operation, "memoryRecordSummaries", **place, **criteria), count)
        return [sanitize_context(_wording(strategy.kind, record["content"].get("text", ""))) for record in records]

    def _items(self, operation: str, field: str, **request: Any) -> Iterator[dict[str, Any]]:
        """An actor who has never spoken is not found, which is the same as having nothing."""
        with suppress(self._client.exceptions.from_code(_NOT_FOUND)):
            for page in self._client.get_paginator(operation).paginate(
                memoryId=self._memory_id, **request, PaginationConfig={"PageSize": 100}
            ):
                yield from page[field]

    def _delete(self, operation: str, **request: str) -> None:
        with suppress(self._client.exceptions.from_code(_NOT_FOUND)):
            getattr(self._client, operation)(memoryId=self._memory_id, **request)


def _wording(kind: str, text: str) -> str:
    """A preference is kept as JSON, and a summary as XML."""
    if kind == "USER_PREFERENCE":
        with suppress(ValueError, TypeError, KeyError):
            return str(json.loads(text)["preference"])
    return html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", " ", text)) if kind == "SUMMARIZATION" else text


@contextmanager
def _explained() -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        kind = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
        raise ProviderFailed(
            f"AWS answered with {kind}. Check AGENTCORE_MEMORY_ID, AWS_REGION and what your credentials allow."
        ) from None
