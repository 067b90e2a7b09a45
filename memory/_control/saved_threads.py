"""A graph thread's latest state, as a row of the learner's record."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .._base.sensitive_text import redact

CHECKPOINTS = "checkpoints"
_SERDE = JsonPlusSerializer()


def pack(state: dict[str, Any]) -> dict[str, str]:
    encoding, data = _SERDE.dumps_typed(_without_secrets(state))
    return {"encoding": encoding, "state": b64encode(zlib.compress(data)).decode()}


def unpack(row: dict[str, Any]) -> dict[str, Any]:
    state: dict[str, Any] = _SERDE.loads_typed((row["encoding"], zlib.decompress(b64decode(row["state"]))))
    return state


def _without_secrets(value: Any) -> Any:
    if isinstance(value, BaseMessage):
        parts = {name: _without_secrets(part) for name, part in value if name != "content"}
        content = redact(value.content) if isinstance(value.content, str) else _without_secrets(value.content)
        return value.model_copy(update={**parts, "content": content})
    if type(value) is dict:
        return {name: _without_secrets(part) for name, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_secrets, value))
    # An id has no space in it, and its digits may look like a phone number.
    return redact(value) if isinstance(value, str) and " " in value else value
