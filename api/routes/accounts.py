"""Registering, signing in and out, and one's own account."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from pydantic import BaseModel, ConfigDict, Field

from api.http.bodies import Body, NewPassword, Password, SsoToken, TypedCode, Username
from api.http.dependencies import AccountBook, Limits, User
from api.services.accounts import Accounts
from learner_memory._control.erasure.job import Receipt
from learner_memory._identity.accounts import Account, Role

router = APIRouter(tags=["accounts"])


class Registration(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"username": "alice", "password": ""}]})

    username: Username
    password: NewPassword | None = None
    role: Role = Field(Role.LEARNER, description="`learner` or `guardian`. An admin makes the others.")
    link_code: TypedCode | None = Field(None, description="From `learner-memory link-code`, for a record that exists.")
    sso_token: SsoToken | None = None


class Token(BaseModel):
    access_token: str
    token_type: Literal["bearer"] = "bearer"
    expires_in: int = Field(description="Seconds.")


class PasswordChange(Body):
    current_password: Password
    new_password: NewPassword


class IdentityLink(Body):
    password: Password
    sso_token: SsoToken


class Confirmation(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"password": ""}]})

    password: Password | None = None
    sso_token: SsoToken | None = None


@router.post("/register", status_code=201)
def register(body: Registration, request: Request, accounts: AccountBook, limits: Limits) -> Account:
    """Give a password or an `sso_token`. A name that already has a record needs a link code."""
    limits.register(request)
    return accounts.register(
        body.username, body.password, body.role, link_code=body.link_code, sso_token=body.sso_token
    )


@router.post("/token")
def sign_in(
    username: Annotated[str, Form(max_length=200)],
    password: Annotated[Password, Form(json_schema_extra={"format": "password"})],
    request: Request,
    accounts: AccountBook,
    limits: Limits,
    grant_type: Annotated[Literal["password"], Form()] = "password",
) -> Token:
    """OAuth 2's password form."""
    limits.sign_in(request, username)
    return _token(accounts, accounts.sign_in(username, password))


@router.post("/logout", status_code=204)
def sign_out(account: User, accounts: AccountBook) -> None:
    """Ends every token of this account, on every device."""
    accounts.sign_out(account)


@router.get("/users/me")
def my_account(account: User) -> Account:
    return account


@router.post("/users/me/password")
def change_password(
    body: PasswordChange, request: Request, account: User, accounts: AccountBook, limits: Limits
) -> Token:
    """Ends every token of this account, and returns a new one."""
    limits.sign_in(request, account.username)
    return _token(accounts, accounts.change_password(account, body.current_password, body.new_password))


@router.post("/users/me/sso", status_code=204)
def link_single_sign_on(
    body: IdentityLink, request: Request, account: User, accounts: AccountBook, limits: Limits
) -> None:
    """From now on the issuer's tokens for that identity sign in to this account."""
    limits.sign_in(request, account.username)
    accounts.link_identity(account, body.password, body.sso_token)


@router.delete("/users/me")
def delete_my_account(
    body: Confirmation, request: Request, account: User, accounts: AccountBook, limits: Limits
) -> Receipt | None:
    """A learner's whole record is erased too, and the answer is the receipt. For other roles it is null."""
    limits.sign_in(request, account.username)
    return accounts.delete(account, body.password, sso_token=body.sso_token)


def _token(accounts: Accounts, token: str) -> Token:
    return Token(access_token=token, expires_in=int(accounts.token_lifetime.total_seconds()))
