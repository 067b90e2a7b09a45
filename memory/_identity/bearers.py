"""From a bearer token to its account."""

from datetime import datetime, timedelta

from .._base.validation import as_utc
from .._gate.gate import Gate
from ..errors import AccessDenied, NotSignedIn
from .accounts import BY_IDENTITY, Account, AccountRows
from .sso import Identity, OidcIssuer
from .tokens import Tokens, bad_token, looks_like_ours

TOKEN_LIFETIME = timedelta(hours=8)


class Bearers:
    """Reads the store for each token, so a sign-out or an erasure takes effect everywhere at once."""

    def __init__(self, gate: Gate, issuer: OidcIssuer | None, token_lifetime: timedelta = TOKEN_LIFETIME) -> None:
        self._gate, self._issuer = gate, issuer
        self.rows = AccountRows(gate.documents)
        self.tokens = Tokens(self.rows, gate.keyring.derive("access-token-key"), self._now, token_lifetime)

    def account(self, token: str) -> Account:
        """The holder of one of our tokens, or of one from the single sign-on issuer."""
        if self._issuer is None or looks_like_ours(token):
            return self.tokens.holder(token).account
        identity = self._issuer.verify(token)
        if not (stored := self.rows.pointed_at(BY_IDENTITY, self.digest(identity))):
            raise NotSignedIn("This identity has no account here yet. Register with the token as sso_token.")
        if stored.signed_out_at and identity.issued_at <= stored.signed_out_at.timestamp():
            raise bad_token()
        return stored.account

    def learner(self, authorization: str | None) -> Account:
        """The account behind an Authorization header, which must be a learner's."""
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise NotSignedIn("Sign in, and send the token as: Authorization: Bearer TOKEN")
        account = self.account(token.strip())
        if account.learner_id is None:
            raise AccessDenied("Only a learner's account can talk to a tutor. Sign in as the learner.")
        return account

    def digest(self, identity: Identity) -> str:
        return self._gate.keyring.digest("sso-identity", identity.issuer, identity.subject)

    def _now(self) -> datetime:
        return as_utc(self._gate._clock())
