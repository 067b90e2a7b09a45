from datetime import timedelta

import jwt
import pytest

from learner_memory._base.keys import Keyring
from learner_memory._base.validation import utc_now
from learner_memory._identity import tokens
from learner_memory._identity.tokens import Kind, Tokens

KEYRING = Keyring()
KINDS = [kind for kind in vars(tokens).values() if isinstance(kind, Kind)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_token_opens_only_as_its_own_kind_here_and_in_time(kind):
    token = Tokens(KEYRING).seal(kind, sub="alice")
    assert [other for other in KINDS if Tokens(KEYRING).open(other, token)] == [kind]
    assert Tokens(Keyring()).open(kind, token) is None
    assert Tokens(KEYRING, lambda: utc_now() + kind.lifetime).open(kind, token) is None


@pytest.mark.parametrize(
    ("kind", "key", "claims"),
    [
        (tokens.ACCESS, "access-token-key", {"aud": "portable-learner-memory"}),
        (tokens.ERASURE_PASS, "erasure-pass-key", {}),
        (tokens.APP_REQUEST, "oauth-token-key", {"aud": "request"}),
        (tokens.APP_CODE, "oauth-token-key", {"aud": "code"}),
        (tokens.APP_ACCESS, "oauth-token-key", {"aud": "access"}),
        (tokens.APP_REFRESH, "oauth-token-key", {"aud": "refresh"}),
    ],
)
def test_a_token_of_the_first_release_still_opens(kind, key, claims):
    token = jwt.encode({**claims, "exp": utc_now() + timedelta(minutes=1)}, KEYRING.derive(key), "HS256")
    assert Tokens(KEYRING).open(kind, token)
