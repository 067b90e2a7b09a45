"""Errors, as a learner should read them. The library words its own for programmers."""

import re
from typing import NamedTuple

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from api.http.errors import ApiError, as_api_error
from learner_memory._identity.accounts import NotSignedIn
from learner_memory._writing.writer import REJECTED_BEFORE
from learner_memory.errors import AccessDenied, Conflict, InvalidInput, NotFound

REFUSALS = (AccessDenied, ApiError, Conflict, InvalidInput, NotFound, NotSignedIn)
"""What a person can put right, so the form comes back with what they typed."""

_PLAIN = {
    401: ("Please sign in", "You have been signed out. Sign in again."),
    403: ("You can’t do that here", "This account isn’t allowed to do that. Nothing was changed."),
    404: ("We can’t find that", "It may have been erased, or the link may be wrong."),
    409: ("That just changed", "It was changed while you were looking at it. Check it, then try again."),
    413: ("That’s too big", "It is more than this site can take. Try something smaller."),
    422: ("That didn’t work", "Something in the form is missing or too long. Check it, then try again."),
    429: ("Too much at once", "Wait a minute, then try again."),
    502: ("The tutor can’t answer", "The tutor can’t be reached just now. Try again in a moment."),
}
_OTHERWISE = ("Something went wrong", "It’s not your fault. Try again in a moment.")
_JARGON = re.compile(r"\b(?:grants?|scopes?|ids?|tokens?|bytes|version \d+)\b|\w_\w|\(\)", re.IGNORECASE)
_REWORDED = {REJECTED_BEFORE: "That was marked “not me” or erased before, so it was not saved."}


class Problem(NamedTuple):
    status: int
    title: str
    text: str
    headers: dict[str, str] = {}  # noqa: RUF012 - never changed


def as_problem(error: Exception) -> Problem:
    """An error's own message is kept where it is for people already."""
    told = as_api_error(error)
    title, text = _PLAIN.get(told.status, _PLAIN[422] if told.status < 500 else _OTHERWISE)
    ours = told.status < 429 and not isinstance(error, HTTPException | RequestValidationError)
    if ours and not _JARGON.search(told.message):
        text = _REWORDED.get(told.message, told.message)
    status = 403 if told.status == 401 else told.status  # a 401 promises a scheme that browsers have no form for
    return Problem(status, title, text, {name: told.headers[name] for name in told.headers.keys() & {"Retry-After"}})


def mistake(text: str) -> Problem:
    return Problem(422, _PLAIN[422][0], text)
