"""Credentials secured as JWTs, signed by PyJWT."""

import json

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from jwt.utils import base64url_encode

from learner_memory._exchange.proofs import verify
from learner_memory._exchange.proofs.signing import key_of_jwk, thumbprint_uri
from tests.memory.exchange.test_proofs_support import LATER, SIGNER, STRANGER, badge

KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32))),  # SIGNER's
}
SCHOOL_BADGE = badge(issuer="https://school.example")


def public_jwk(algorithm):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(KEYS[algorithm].public_key(), as_dict=True)


def token(claims, algorithm="EdDSA", **header):
    return jwt.encode(claims, KEYS[algorithm], algorithm, header)


def outcome(credential):
    verdict = verify(credential, LATER)
    return verdict.status, verdict.signer


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_key_in_the_header_is_known_by_its_thumbprint(algorithm):
    signed = token(SCHOOL_BADGE, algorithm, jwk=public_jwk(algorithm), kid="https://famous.example#key")
    assert outcome(signed + "\n") == ("valid", thumbprint_uri(KEYS[algorithm].public_key()))
    head, _, signature = signed.split(".")
    assert outcome(f"{head}.{token(badge(issuer='urn:other')).split('.')[1]}.{signature}") == ("failed", None)


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_did_jwk_signs(algorithm):
    did = "did:jwk:" + base64url_encode(json.dumps(public_jwk(algorithm)).encode()).decode()
    assert outcome(token({"vc": SCHOOL_BADGE}, algorithm, kid=f"{did}#0")) == ("valid", did)


def test_the_thumbprint_is_that_of_rfc_8037():
    key = key_of_jwk({"kty": "OKP", "crv": "Ed25519", "x": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"})
    assert thumbprint_uri(key).endswith(":jwk-thumbprint:sha-256:kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k")


@pytest.mark.parametrize("header", [{}, {"kid": SIGNER.verification_method}, {"jwk": public_jwk("EdDSA")}])
def test_only_its_own_key_signs_for_a_did_key(header):
    assert outcome(token(badge(), **header)) == ("valid", SIGNER.did)
    assert outcome(token(badge(issuer=STRANGER.did), **header)) == ("failed", None)
    assert outcome(token({"vc": SCHOOL_BADGE, "iss": STRANGER.did}, **header)) == ("failed", None)


@pytest.mark.parametrize(
    ("signed", "status"),
    [
        (jwt.encode(badge(), None, "none"), "failed"),
        (token(badge())[:-5], "failed"),
        (token(SCHOOL_BADGE, "ES256", jwk=public_jwk("RS256")), "failed"),
        (token(SCHOOL_BADGE, jwk={"kty": "RSA"}), "failed"),
        (jwt.encode(badge(), "a shared secret" * 3, "HS256"), "unchecked"),
        (token(SCHOOL_BADGE, kid="did:web:school.example#key"), "unchecked"),
        (token(SCHOOL_BADGE), "unchecked"),
        ("not a token", "unchecked"),
        (token({"vc": badge(), "exp": 1}), "expired"),
        (token({"vc": badge(), "nbf": 4e9}), "expired"),
        (token({"vc": badge(expirationDate="2020-01-01")}), "expired"),
    ],
    ids=lambda value: value[:9],
)
def test_tokens_that_are_not_valid(signed, status):
    assert verify(signed, LATER).status == status


def test_each_embedded_entry_has_a_verdict_in_order():
    envelope = {"type": "EnvelopedVerifiableCredential", "id": f"data:application/vc+jwt,{token(badge())}"}
    entries = [token(badge()), badge(), envelope, envelope | {"credentialSubject": {}}, None]
    verdict = verify(token({"vc": badge(credentialSubject={"verifiableCredential": entries})}), LATER)
    assert verdict.status == "valid"
    assert [each.status for each in verdict.embedded] == ["valid", "unsigned", "valid", "failed", "unchecked"]
    assert len(verify(badge(credentialSubject={"verifiableCredential": badge()}), LATER).embedded) == 1
