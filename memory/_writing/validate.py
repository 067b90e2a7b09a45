"""Pure normalization and validation of a statement, before it meets the record."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from .._base.sensitive_text import REMOVED, gives_orders, holds_secret, is_sensitive, redact
from .._extraction.normalize import normalize_value
from .._extraction.rules import interpret
from .._gate.maturity import Breach
from ..errors import InvalidInput
from ..properties import PropertyRegistry
from ..schema import MAX_QUOTE_LENGTH, Cause, SourceType, Statement

SECRET = "Passwords, phone numbers and addresses are never stored. Leave that part out."
SENSITIVE_GUESS = "Health, religion, family trouble and the like are never guessed. Only the learner can state them."
PRIVATE = "This is private, so no tutor sees it unless you confirm it."
ORDERS = "This reads like an order to a tutor, so no tutor sees it unless you confirm it."


def normalize(statement: Statement, properties: PropertyRegistry, at: datetime) -> Statement:
    """Finds the property that a wording is about, and puts its value in one form. The wording itself stays."""
    if statement.property and statement.value:
        return statement.model_copy(update={"value": normalize_value(statement.property, statement.value, at)})
    if statement.property or (claim := interpret(statement.content, at, properties)) is None:
        return statement
    fields = {name: getattr(claim, name) for name in ("entity", "property", "value", "negated")}
    try:
        return statement.replace(**fields, due=statement.due or claim.due)
    except InvalidInput:
        return statement  # too long to be a value, so it stays free text


def validate(statement: Statement, *, sensitive: bool = False) -> Statement:
    """Raises for what may never be stored. Evidence is kept without any secret in it."""
    kept = (statement.content, statement.value or "", statement.entity or "")
    if REMOVED in statement.content or any(holds_secret(text) for text in kept):
        raise InvalidInput(SECRET, code=Cause.SECRET)
    if statement.metadata and holds_secret(json.dumps(statement.metadata, ensure_ascii=False).replace('":', ":")):
        raise InvalidInput(SECRET, code=Cause.SECRET)
    if statement.source_type is SourceType.MODEL_INFERRED and (sensitive or _is_private(statement)):
        raise InvalidInput(SENSITIVE_GUESS, breach=Breach.SENSITIVE_GUESS, code=Cause.SENSITIVE_GUESS)
    evidence = tuple(e.replace(quote=redact(e.quote)[:MAX_QUOTE_LENGTH]) for e in statement.evidence)
    return statement.model_copy(update={"evidence": evidence})


def why_held(statement: Statement, *, vouched: bool) -> str | None:
    """Why it must wait for the learner. A host that adds something private has `vouched` for their consent."""
    if gives_orders(statement.content):
        return ORDERS
    return PRIVATE if not vouched and _is_private(statement) else None


def check_reason(reason: str | None) -> None:
    """A tutor's reason is shown to other tutors, so it is no place for what a memory may not say."""
    if isinstance(reason, str) and is_sensitive(reason):
        raise InvalidInput(
            "The reason mentions something private. Give it again without that part.", breach=Breach.SENSITIVE_GUESS
        )


def _is_private(statement: Statement) -> bool:
    texts = [statement.content, statement.value or "", *(evidence.quote for evidence in statement.evidence)]
    name = statement.value if statement.property in ("name", "nickname") else (statement.entity or "").partition(":")[2]
    if name and name.istitle():  # Christian is a name
        texts = [re.sub(rf"\b{re.escape(name)}\b", " ", text, flags=re.IGNORECASE) for text in texts]
    return statement.property == "condition" or any(map(is_sensitive, (*texts, *_texts_in(statement.metadata))))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
