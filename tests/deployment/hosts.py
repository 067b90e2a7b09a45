"""Learners to call a host."""

from pathlib import Path

from argon2 import PasswordHasher

from api.services.accounts import Accounts
from learner_memory._identity.sso import OidcIssuer

ROOT = Path(__file__).parents[2]
PASSWORD = "three plain words"


class People:
    """Registers accounts as the HTTP API does, in the store that a host reads."""

    def __init__(self, service, issuer):
        self.service, self._issuer = service, issuer
        hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
        self.accounts = Accounts(service, issuer=OidcIssuer(issuer.url, "memory"), hasher=hasher)

    def with_sso(self, name):
        token = self._issuer.token(sub=f"subject-of-{name}")
        self.accounts.register(name, sso_token=token)
        return bearer(token)

    def with_password(self, name, role="learner"):
        self.accounts.register(name, PASSWORD, role)
        return bearer(self.accounts.sign_in(name, PASSWORD))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
