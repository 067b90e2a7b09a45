"""Signing in, registering and signing out."""

from typing import Annotated

from fastapi import Form, Request, Response
from starlette.exceptions import HTTPException

from api.http.dependencies import AccountBook, Limits
from api.pages.frame.notices import redirect
from api.pages.frame.problems import REFUSALS
from api.pages.frame.rendering import render
from api.pages.frame.routing import Text, page_router
from api.pages.frame.sessions import HOME, SIGN_IN, PageUser, end_session, same_site, start_session
from api.pages.frame.viewer import TABS
from api.services.passwords import MIN_PASSWORD
from learner_memory._identity.accounts import Role

router = page_router("", public=True)
last = page_router()


@router.get("/")
def root(request: Request) -> Response:
    return redirect(request, HOME)


@router.get(HOME)
@router.get(f"{HOME}/")
def home(request: Request, account: PageUser) -> Response:
    return redirect(request, f"{HOME}/{TABS[account.role][0].name}")


@router.get(SIGN_IN)
def sign_in_page(request: Request, next: str = "") -> Response:
    return render(request, "sign_in.html", next=same_site(next))


@router.post(SIGN_IN)
def sign_in(
    request: Request, accounts: AccountBook, limits: Limits, username: Text = "", password: Text = "", next: Text = ""
) -> Response:
    try:
        limits.sign_in(request, username.strip())
        token = accounts.sign_in(username.strip(), password)
    except REFUSALS as error:
        return render(request, "sign_in.html", refused=error, next=same_site(next))
    return _enter(request, token, next)


@router.get("/app/register")
def register_page(request: Request, next: str = "") -> Response:
    return _registration(request, next)


@router.post("/app/register")
def register(
    request: Request,
    accounts: AccountBook,
    limits: Limits,
    role: Annotated[Role, Form()] = Role.LEARNER,
    username: Text = "",
    password: Text = "",
    link_code: Text = "",
    next: Text = "",
) -> Response:
    code = link_code.strip() if role is Role.LEARNER else ""  # the field is hidden from a guardian
    try:
        limits.register(request)
        account = accounts.register(username.strip(), password, role, link_code=code or None)
    except REFUSALS as error:
        return _registration(request, next, error)
    return _enter(request, accounts.sign_in(account.username, password), next)


@router.post("/app/sign-out")
def sign_out(request: Request, account: PageUser, accounts: AccountBook) -> Response:
    accounts.sign_out(account)
    response = redirect(request, SIGN_IN, "You are signed out on every device.")
    end_session(request, response)
    return response


@last.get("/{unknown:path}")
def no_such_page() -> Response:
    raise HTTPException(404)


def _registration(request: Request, next: str, refused: Exception | None = None) -> Response:
    is_open = request.app.state.settings.open_registration
    return render(request, "register.html", refused=refused, next=same_site(next), shortest=MIN_PASSWORD, open=is_open)


def _enter(request: Request, token: str, next: str) -> Response:
    response = redirect(request, same_site(next))
    start_session(request, response, token)
    return response
