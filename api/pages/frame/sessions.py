"""Who a browser is signed in as, and whether a form came from one of our pages."""

import hmac
import re
import secrets
from collections.abc import Callable
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request, Response
from starlette.requests import HTTPConnection

from api.http.dependencies import Limits
from learner_memory._base.error_table import ApiError
from learner_memory._identity.accounts import Account, Role
from learner_memory.errors import AccessDenied, NotSignedIn
from learner_memory.service import parts_of

HOME = "/app"
SIGN_IN = "/app/sign-in"
_SESSION, _BROWSER = "session", "browser"
_OUR_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]*")  # no backslash, space or control, which browsers read as they like


def read_cookie(request: HTTPConnection, name: str) -> str:
    return request.cookies.get(_cookie_name(request, name), "")


def write_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """It lasts until the browser closes, since computers at school are shared. An empty value deletes it."""
    response.set_cookie(
        _cookie_name(request, name),
        value,
        max_age=None if value else 0,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )


def _cookie_name(request: HTTPConnection, name: str) -> str:
    return f"{'__Host-' if request.url.is_secure else ''}plm_{name}"  # no other subdomain can set a __Host-


def start_session(request: Request, response: Response, token: str) -> None:
    write_cookie(request, response, _SESSION, token)


def end_session(request: Request, response: Response) -> None:
    write_cookie(request, response, _SESSION, "")


def signed_in(request: HTTPConnection) -> Account:
    """Raises `NotSignedIn`, and counts against no limit."""
    if not (token := read_cookie(request, _SESSION)):
        raise NotSignedIn("Sign in first.")
    account: Account = request.app.state.accounts.authenticate(token)
    request.state.account = account
    return account


def _page_user(request: Request, limits: Limits) -> Account:
    account = signed_in(request)
    limits.user(account)
    return account


PageUser = Annotated[Account, Depends(_page_user)]
"""On a `page_router`, a visitor is sent to sign in and then comes back."""


def only(role: Role, refusal: str) -> Callable[[Account], Account]:
    """A dependency."""

    def check(account: PageUser) -> Account:
        if account.role is not role:
            raise AccessDenied(refusal, plain=True)
        return account

    return check


PageLearner = Annotated[Account, Depends(only(Role.LEARNER, "Only the learner can do this."))]


def same_site(address: str | None, otherwise: str = HOME) -> str:
    """The address if it is a path on this site."""
    return address if address and _OUR_PATH.fullmatch(address) else otherwise


def came_from(request: Request) -> str:
    """The page of ours that held the link or the form."""
    try:
        page = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return HOME
    return same_site(page.path + f"?{page.query}" * bool(page.query)) if page.netloc == request.url.netloc else HOME


def signature(request: Request, purpose: str, text: str) -> str:
    return str(parts_of(request.app.state.service).gate.keyring.digest(f"page-{purpose}", text))


def is_signed(request: Request, purpose: str, text: str, given: object) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), signature(request, purpose, text).encode())


def csrf_token(request: Request) -> str:
    """Tied to the session, or before sign-in to a random cookie, which `keep_browser` then sets."""
    if not _holder(request):
        request.state.new_browser = secrets.token_urlsafe(24)
    return signature(request, "csrf", _holder(request))


def keep_browser(request: Request, response: Response) -> None:
    if made := getattr(request.state, "new_browser", ""):
        write_cookie(request, response, _BROWSER, made)


def _holder(request: Request) -> str:
    return read_cookie(request, _SESSION) or read_cookie(request, _BROWSER) or getattr(request.state, "new_browser", "")


async def check_csrf(request: Request) -> None:
    """Every `page_router` depends on it. A form needs `{{ ui.csrf() }}`."""
    if request.method in ("GET", "HEAD"):
        return
    form = request.state.form = await request.form(max_part_size=request.app.state.settings.max_import_bytes)
    from_here = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not (from_here and _holder(request) and is_signed(request, "csrf", _holder(request), form.get("csrf"))):
        raise ApiError(403, "stale_form", "The form did not come from a page of this session.")
