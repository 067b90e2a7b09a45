"""A line that says what just happened, carried to the next page in a signed cookie. It holds no memory's words."""

import base64

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from api.pages.frame.sessions import is_signed, read_cookie, signature, write_cookie

_COOKIE = "notice"


class Notice(BaseModel):
    text: str
    undo: str | None = None
    """Where the Undo button posts."""


def redirect(request: Request, address: str, text: str | None = None, *, undo: str | None = None) -> Response:
    response = RedirectResponse(address, 303)
    if text:
        packed = base64.urlsafe_b64encode(Notice(text=text, undo=undo).model_dump_json().encode()).decode().rstrip("=")
        write_cookie(request, response, _COOKIE, f"{packed}.{signature(request, _COOKIE, packed)}")
    return response


def waiting_notice(request: Request) -> Notice | None:
    packed, _, given = read_cookie(request, _COOKIE).partition(".")
    if not packed or not is_signed(request, _COOKIE, packed, given):
        return None
    return Notice.model_validate_json(base64.urlsafe_b64decode(packed + "=="))


def clear_notice(request: Request, response: Response) -> None:
    if read_cookie(request, _COOKIE):
        write_cookie(request, response, _COOKIE, "")
