"""Our own tokens: an account's access token, and the pass that erasure shows a LangGraph server."""

from datetime import timedelta

import jwt

from .._base.keys import Keyring
from .._base.validation import Clock, utc_now
from ..errors import NotSignedIn
from .accounts import AccountRows, StoredAccount

_ALGORITHM = "HS256"
_AUDIENCE = "portable-learner-memory"
SCHEME = "Erasure"
"""In the Authorization header, in place of Bearer."""
_LIFETIME = timedelta(minutes=5)


class Tokens:
    def __init__(self, rows: AccountRows, key: bytes, clock: Clock, lifetime: timedelta) -> None:
        self._rows, self._key, self._clock, self._lifetime = rows, key, clock, lifetime

    def issue(self, stored: StoredAccount) -> str:
        expires_at = self._clock() + self._lifetime
        claims = {"sub": stored.account.username, "sid": stored.session, "aud": _AUDIENCE, "exp": expires_at}
        return jwt.encode(claims, self._key, _ALGORITHM)

    def holder(self, token: str) -> StoredAccount:
        try:
            claims = jwt.decode(
                token,
                self._key,
                [_ALGORITHM],
                audience=_AUDIENCE,
                options={"require": ["exp", "sub", "sid"], "verify_exp": False},  # by the service's clock, below
            )
        except (jwt.PyJWTError, UnicodeError):
            raise bad_token() from None
        stored = self._rows.named(claims["sub"])
        if not stored or stored.session != claims["sid"] or claims["exp"] <= self._clock().timestamp():
            raise bad_token()
        return stored


def looks_like_ours(token: str) -> bool:
    try:
        return jwt.get_unverified_header(token).get("alg") == _ALGORITHM
    except (jwt.PyJWTError, UnicodeError):
        raise bad_token() from None


def bad_token() -> NotSignedIn:
    return NotSignedIn("The token is not valid, has expired or was signed out. Sign in again.")


class ErasurePasses:
    def __init__(self, keyring: Keyring) -> None:
        self._key = keyring.derive("erasure-pass-key")

    def issue(self, learner_id: str) -> str:
        return jwt.encode({"sub": learner_id, "exp": utc_now() + _LIFETIME}, self._key, _ALGORITHM)

    def learner(self, token: str) -> str:
        try:
            return str(jwt.decode(token, self._key, [_ALGORITHM], options={"require": ["exp", "sub"]})["sub"])
        except (jwt.PyJWTError, UnicodeError):
            raise bad_token() from None
