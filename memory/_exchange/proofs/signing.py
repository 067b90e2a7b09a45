"""Signs a record with eddsa-rdfc-2022, and finds the public keys that can be had without a network."""

import base64
import hashlib
import json
from typing import Any

import base58
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from jwt import get_algorithm_by_name
from jwt.utils import base64url_encode

from ..._base.validation import Progress
from ...errors import InvalidInput
from .shape import WrongShape, signed_bytes
from .verdict import Failed, Unchecked, quoted

PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey | rsa.RSAPublicKey

SEED_BYTES = 32
MIN_RSA_BITS = 2048
_MAX_MULTIBASE_LENGTH = 200  # base58 takes quadratic time
_ED25519_CODEC = b"\xed\x01"
_P256_CODEC = b"\x80\x24"
RDFC_SUITE = "eddsa-rdfc-2022"


class Signer:
    """An Ed25519 key, known to others by its `did`."""

    def __init__(self, seed: bytes) -> None:
        if not isinstance(seed, bytes) or len(seed) != SEED_BYTES:
            raise InvalidInput(f"A signing key must be exactly {SEED_BYTES} bytes.")
        self._key = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
        name = _to_multibase(_ED25519_CODEC + self._key.public_key().public_bytes_raw())
        self.did = f"did:key:{name}"
        self.verification_method = f"{self.did}#{name}"

    def sign(self, message: bytes) -> str:
        """The signature as a `proofValue`."""
        return _to_multibase(self._key.sign(message))


def _to_multibase(data: bytes) -> str:
    return "z" + base58.b58encode(data).decode()


def from_multibase(text: object) -> bytes:
    """Empty when it is not base58btc, which no key or signature is."""
    if not isinstance(text, str) or not text.startswith("z") or len(text) > _MAX_MULTIBASE_LENGTH:
        return b""
    try:
        return base58.b58decode(text[1:])
    except ValueError:
        return b""


def from_base64url(text: str) -> bytes:
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)


def key_did(identifier: object) -> str | None:
    """The DID without its fragment, if it is of a kind that spells out its own key."""
    if isinstance(identifier, str) and identifier.startswith(("did:key:", "did:jwk:")):
        return identifier.partition("#")[0]
    return None


def key_of_did(did: str) -> PublicKey:
    try:
        if did.startswith("did:jwk:"):
            return key_of_jwk(json.loads(from_base64url(did.removeprefix("did:jwk:"))))
        data = from_multibase(did.removeprefix("did:key:"))
        if data.startswith(_ED25519_CODEC):
            return ed25519.Ed25519PublicKey.from_public_bytes(data[2:])
        if data.startswith(_P256_CODEC):
            return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data[2:])
    except ValueError:
        raise Failed(f"The key {quoted(did)} is damaged.") from None
    raise Unchecked(f"The key {quoted(did)} is not of a supported kind.")


def key_of_jwk(jwk: Any) -> PublicKey:
    def number(name: str) -> int:
        return int.from_bytes(from_base64url(jwk[name]))

    try:
        match jwk:
            case {"kty": "OKP", "crv": "Ed25519"}:
                return ed25519.Ed25519PublicKey.from_public_bytes(from_base64url(jwk["x"]))
            case {"kty": "EC", "crv": "P-256"}:
                return ec.EllipticCurvePublicNumbers(number("x"), number("y"), ec.SECP256R1()).public_key()
            case {"kty": "RSA"}:
                if number("n").bit_length() < MIN_RSA_BITS:
                    raise Unchecked(f"Its RSA key has fewer than {MIN_RSA_BITS} bits, too few to prove anything.")
                return rsa.RSAPublicNumbers(number("e"), number("n")).public_key()
    except (KeyError, TypeError, ValueError):
        raise Failed("The key that it carries is damaged.") from None
    raise Unchecked("The key that it carries is not of a supported kind.")


def thumbprint_uri(key: PublicKey) -> str:
    """RFC 9278. Made from the key and not from its JWK, so that one key has one name however it is spelled."""
    jwk = get_algorithm_by_name(_algorithms(key)[0]).to_jwk(key, as_dict=True)
    members = {name: jwk[name] for name in ("crv", "e", "kty", "n", "x", "y") if name in jwk}
    digest = hashlib.sha256(json.dumps(members, separators=(",", ":")).encode()).digest()
    return f"urn:ietf:params:oauth:jwk-thumbprint:sha-256:{base64url_encode(digest).decode()}"


def check_signature(key: PublicKey, algorithm: str, signature: bytes, message: bytes) -> None:
    """`algorithm` is a JOSE name."""
    if algorithm not in _algorithms(key):
        raise Failed(f"Its key cannot make {algorithm} signatures.")
    if not get_algorithm_by_name(_algorithms(key)[0]).verify(message, key, signature):
        raise Failed("The signature does not match: the credential or its proof changed after signing.")


def _algorithms(key: PublicKey) -> tuple[str, ...]:
    if isinstance(key, ed25519.Ed25519PublicKey):
        return ("EdDSA", "Ed25519")
    return ("RS256",) if isinstance(key, rsa.RSAPublicKey) else ("ES256",)


def issuer_did(credential: dict[str, Any]) -> str | None:
    """The issuer, if its id spells out the only key that may sign for it."""
    issuer = credential.get("issuer")
    return key_did(issuer.get("id") if isinstance(issuer, dict) else issuer)


def wrong_signer(signer: str, issuer: str) -> Failed:
    return Failed(f"It was signed by {quoted(signer)}, which is not the key of its issuer {quoted(issuer)}.")


def sign_clr(document: dict[str, Any], signer: Signer, progress: Progress | None = None) -> dict[str, Any]:
    """What `to_clr` wrote, with a proof on each credential and one over them all. `document` is left as it is."""
    subject = document["credentialSubject"]
    total = len(subject["verifiableCredential"]) + 1
    members = []
    for credential in subject["verifiableCredential"]:
        members.append(_sign(credential, signer))
        if progress:
            progress(len(members), total)
    record = _sign(document | {"credentialSubject": subject | {"verifiableCredential": members}}, signer)
    if progress:
        progress(total, total)
    return record


def proof_options(credential: dict[str, Any], signer: Signer) -> dict[str, Any]:
    return {
        "type": "DataIntegrityProof",
        "cryptosuite": RDFC_SUITE,
        "created": credential.get("validFrom"),
        "verificationMethod": signer.verification_method,
        "proofPurpose": "assertionMethod",
    }


def _sign(credential: dict[str, Any], signer: Signer) -> dict[str, Any]:
    if issuer_did(credential) != signer.did:
        raise InvalidInput(f"The record cannot be signed: its issuer must be the signing key, {signer.did}.")
    options = proof_options(credential, signer)
    try:
        message = signed_bytes(credential, options)
    except WrongShape as fault:
        raise InvalidInput(f"The record cannot be signed: it {fault}.") from None
    return credential | {"proof": options | {"proofValue": signer.sign(message)}}
