"""One shape for every error: `{"error": {"code", "message"}}`."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.routing import Match

from learner_memory._base.validation import printable
from learner_memory._identity.accounts import NotSignedIn
from learner_memory._identity.sso import IssuerUnavailable
from learner_memory.errors import (
    AccessDenied,
    Conflict,
    InvalidInput,
    ModelError,
    NotFound,
    PortableMemoryError,
    StorageError,
)

# A repr, which `shorten` may have cut off before its closing quote.
_QUOTED = re.compile(r"""(?<!\w)(['"])((?:\\.|(?!\1)[^\\…])*)(?:…\1?|\1)""")
log = logging.getLogger(__name__)

_REFUSALS = {
    NotSignedIn: (401, "not_signed_in"),
    AccessDenied: (403, "access_denied"),
    NotFound: (404, "not_found"),
    Conflict: (409, "conflict"),
    InvalidInput: (422, "invalid_input"),
    IssuerUnavailable: (503, "issuer_unavailable"),
}
_FROM_THE_FRAMEWORK = {
    400: ("bad_request", "The request's body cannot be read. Check its encoding and its Content-Type."),
    404: ("not_found", "There is nothing at this address. See /docs for the routes."),
    405: ("method_not_allowed", "This address does not take that method. The Allow header lists those it does."),
}
_FAULTS_SHOWN = 5


def without_echoes(message: str, connection: HTTPConnection) -> str:
    """Quotations of what the request held become "(as sent)". Others, such as the allowed choices, stay."""
    if not _QUOTED.search(message):
        return message
    sent = [repr(text[:200])[1:-1].lower() for text in _texts_in(connection)]

    def hide(quoted: re.Match[str]) -> str:
        start = quoted[2].lower()[:40]
        return "(as sent)" if len(start) > 1 and any(text.lstrip().startswith(start) for text in sent) else quoted[0]

    return _QUOTED.sub(hide, message)


def _texts_in(connection: HTTPConnection) -> set[str]:
    waiting: list[object] = [*connection.path_params.values(), *(v for _, v in connection.query_params.multi_items())]
    with suppress(ValueError, RecursionError):
        waiting.append(json.loads(getattr(connection, "_body", b"")))  # there only if the route read it whole
    texts = set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            texts.add(value)
        elif isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
    return texts


class ErrorDetail(BaseModel):
    code: str = Field(description="Stable, for programs.", examples=["access_denied"])
    message: str = Field(description="The cause and the fix, for people.")


class ErrorBody(BaseModel):
    error: ErrorDetail


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": ErrorBody,
        "description": "Refused: 400 `bad_request`, 401 `not_signed_in`, 403 `access_denied`, 404 `not_found`, "
        "409 `conflict`, 413 `too_large`, 422 `invalid_input`, or 429 `rate_limited` with `Retry-After`.",
    },
    "5XX": {
        "model": ErrorBody,
        "description": "Failed: 500 `internal_error`, 502 `model_error`, 503 `storage_error` or `issuer_unavailable`.",
    },
}


class ApiError(Exception):
    """`extra` goes beside `error` at the top of the body."""

    def __init__(
        self, status: int, code: str, message: str, *, headers: Mapping[str, str] | None = None, **extra: object
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.extra = status, code, message, extra
        self.headers = {**({"WWW-Authenticate": "Bearer"} if status == 401 else {}), **(headers or {})}

    def body(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": printable(self.message)}, **jsonable_encoder(self.extra)}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self.headers)


def as_api_error(error: Exception) -> ApiError:
    """What a caller may be told of any exception; also for errors in mid-stream. The rest goes to the log."""
    if isinstance(error, ApiError):
        return error
    for kind, (status, code) in _REFUSALS.items():
        if isinstance(error, kind):
            return ApiError(status, code, str(error))
    if isinstance(error, RequestValidationError | WebSocketRequestValidationError):
        return ApiError(422, "invalid_input", " ".join(map(_describe, error.errors()[:_FAULTS_SHOWN])))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, ApiError):  # FastAPI wraps what is raised while it reads the body
            return error.__cause__
        known = HTTPStatus(error.status_code)
        code, message = _FROM_THE_FRAMEWORK.get(known, (known.name.lower(), f"{known.phrase}."))
        return ApiError(known, code, message, headers=error.headers)
    if isinstance(error, StorageError):
        log.error("%s", error)
        return ApiError(503, "storage_error", "The store is not available. Try again later.")
    if isinstance(error, ModelError):
        log.error("%s", error)
        return ApiError(502, "model_error", str(error))
    log.error("A request failed unexpectedly.", exc_info=error)
    return ApiError(500, "internal_error", "Something went wrong on the server.")


def _describe(fault: Mapping[str, Any]) -> str:
    place = [str(part) for part in fault["loc"]]
    if fault["type"] == "json_invalid":
        return "The body is not valid JSON."
    if fault["type"] == "extra_forbidden":
        return f"{'.'.join(place[:-1])}: There is a field that is not known. Check the spelling against /docs."
    return f"{'.'.join(place)}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."


def _answer(connection: HTTPConnection, error: Exception) -> JSONResponse:
    told = as_api_error(error)
    if told is not error:
        told.message = without_echoes(told.message, connection)
    if told.status == HTTPStatus.METHOD_NOT_ALLOWED:
        told.headers["Allow"] = ", ".join(method for method in HTTPMethod if _takes(connection, method))
    return told.response()


def _takes(connection: HTTPConnection, method: str) -> bool:
    """The router names only the methods of the first route at an address."""
    return any(
        route.matches({**connection.scope, "method": method})[0] is Match.FULL for route in connection.app.routes
    )


def handle_errors(app: FastAPI) -> None:
    """Anything else is caught by `Observed`, inside the middleware that adds the headers."""
    for kind in (ApiError, PortableMemoryError, HTTPException, RequestValidationError, WebSocketRequestValidationError):
        app.add_exception_handler(kind, _answer)
