"""The server's settings, read from the environment."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from argon2 import PasswordHasher
from limits import RateLimitItem, parse_many

from learner_memory._exchange.readers import MAX_FILE_BYTES
from learner_memory._identity.accounts import Role
from learner_memory._identity.bearers import TOKEN_LIFETIME
from learner_memory._identity.sso import OidcIssuer
from learner_memory.errors import InvalidInput

SIGN_IN, SIGN_IN_ADDRESS, REGISTER = "sign_in", "sign_in_address", "register"
IN_THE_STORE = "store"
_PER_USER = "60/minute"
_BEFORE_SIGN_IN = {SIGN_IN: "10/minute", SIGN_IN_ADDRESS: "40/minute", REGISTER: "30/minute"}
_MIN_METRICS_TOKEN = 16


@dataclass(frozen=True)
class ServerSettings:
    """Build one with `from_env`, which takes a mapping too."""

    rates: Mapping[str, list[RateLimitItem]]
    """By role, and for signing in and registering. An empty list is no limit."""
    rate_limit_storage: str = field(repr=False)
    trusted_proxies: tuple[str, ...]
    max_body_bytes: int
    max_import_bytes: int
    token_lifetime: timedelta
    open_registration: bool
    issuer: OidcIssuer | None
    metrics_token: str | None = field(repr=False)
    hasher: PasswordHasher = field(default_factory=PasswordHasher)

    @classmethod
    def from_env(cls, environ: Mapping[str, str] | None = None) -> Self:
        env = {name: value.strip() for name, value in (os.environ if environ is None else environ).items()}
        per_user = _rate(env, "RATE_LIMIT", _PER_USER)
        rates = {
            role.value: _rate(env, f"RATE_LIMIT_{role.name}", "") if env.get(f"RATE_LIMIT_{role.name}") else per_user
            for role in Role
        }
        rates |= {name: _rate(env, f"RATE_LIMIT_{name.upper()}", rate) for name, rate in _BEFORE_SIGN_IN.items()}
        if (registration := env.get("REGISTRATION", "").lower() or "open") not in ("open", "code"):
            raise InvalidInput(f"REGISTRATION is {registration!r}, which is not known. Set it to open or code.")
        if 0 < len(env.get("METRICS_TOKEN", "")) < _MIN_METRICS_TOKEN:
            raise InvalidInput(f"METRICS_TOKEN is too short. Use at least {_MIN_METRICS_TOKEN} random characters.")
        minutes = _number(env, "TOKEN_MINUTES", TOKEN_LIFETIME // timedelta(minutes=1), most=525_600)
        return cls(
            rates=rates,
            rate_limit_storage=env.get("RATE_LIMIT_STORAGE") or IN_THE_STORE,
            trusted_proxies=_proxies(env.get("TRUSTED_PROXIES", "")),
            max_body_bytes=_number(env, "MAX_BODY_BYTES", 1_000_000),
            max_import_bytes=_number(env, "MAX_IMPORT_BYTES", MAX_FILE_BYTES),
            token_lifetime=timedelta(minutes=minutes),
            open_registration=registration == "open",
            issuer=OidcIssuer.from_env(env),
            metrics_token=env.get("METRICS_TOKEN") or None,
        )


def _rate(env: Mapping[str, str], name: str, default: str) -> list[RateLimitItem]:
    written = env.get(name) or default
    if written.lower() == "off":
        return []
    try:
        rates = parse_many(written)
    except ValueError:
        rates = []
    if not rates or not all(rate.amount for rate in rates):
        raise InvalidInput(f"{name} is {written!r}. Write it like 60/minute or 60/minute;1000/hour, or off.")
    return rates


def _number(env: Mapping[str, str], name: str, default: int, most: int = 2_000_000_000) -> int:
    written = env.get(name) or str(default)
    if not written.isdecimal() or not 0 < int(written) <= most:
        raise InvalidInput(f"{name} is {written!r}. Set it to a whole number from 1 to {most}.")
    return int(written)


def _proxies(written: str) -> tuple[str, ...]:
    proxies = tuple(written.replace(",", " ").split())
    for proxy in proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError:
            raise InvalidInput(
                f"TRUSTED_PROXIES holds {proxy!r}. List addresses or networks, like 127.0.0.1,10.0.0.0/8."
            ) from None
    return proxies
