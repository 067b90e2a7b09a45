"""Gives a verdict on a credential and each one inside it, secured by Data Integrity proofs or as a JWT."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from ..._base.validation import Progress, as_utc
from ..vocabulary import NAMESPACE, as_list
from .linked_data import Expander, canonical_json, objects, require_plain_spelling
from .shape import WrongShape, signed_bytes, without
from .signing import (
    RDFC_SUITE,
    PublicKey,
    check_signature,
    from_base64url,
    from_multibase,
    issuer_did,
    key_did,
    key_of_did,
    key_of_jwk,
    thumbprint_uri,
    wrong_signer,
)
from .verdict import Failed, ProofStatus, Unchecked, Verdict, lapse, quoted

JCS_SUITE = "eddsa-jcs-2022"
MAX_PROOFS = 8
ALGORITHMS = ("RS256", "ES256", "EdDSA", "Ed25519")
MAX_NESTING = 8


def check_proofs(credential: dict[str, Any], expander: Expander) -> str:
    """Returns the signer. One wrong proof fails a set; one that cannot be checked does not spoil the others."""
    if _is_ours(credential):
        return _check_ours(credential)
    proofs = as_list(credential["proof"])
    if len(proofs) > MAX_PROOFS:
        raise Unchecked(f"It has more than {MAX_PROOFS} proofs.")
    signers, doubts = [], []
    for proof in proofs:
        try:
            signers.append(_check_foreign(credential, proof, expander))
        except Unchecked as doubt:
            doubts.append(doubt)
    issuer = issuer_did(credential)
    if issuer and issuer in signers:
        return issuer
    if signers and not issuer:
        return signers[0]
    if doubts:
        raise doubts[-1]
    raise wrong_signer(signers[0], str(issuer))


def _is_ours(credential: dict[str, Any]) -> bool:
    """By its context, or by holding memories that no context of its own accounts for.

    One that defines `memory` in another namespace takes the foreign path, where it is never valid.
    """
    inline = list(objects(credential.get("@context")))
    if any(isinstance(iri, str) and iri.startswith(NAMESPACE) for node in inline for iri in node.values()):
        return True
    subjects = [subject for subject in as_list(credential.get("credentialSubject")) if isinstance(subject, dict)]
    has_history = any(isinstance(each.get("memory"), dict) and "history" in each["memory"] for each in subjects)
    return (has_history or "exportPurpose" in credential) and not any("memory" in node for node in inline)


def _check_ours(credential: dict[str, Any]) -> str:
    proof = credential["proof"]
    try:
        if not isinstance(proof, dict) or proof.get("cryptosuite") != RDFC_SUITE:
            raise WrongShape(f"does not have exactly one {RDFC_SUITE} proof")
        message = signed_bytes(without(credential, "proof"), without(proof, "proofValue"))
    except WrongShape as fault:
        raise Failed(f"It is not as we write it: it {fault}.") from None
    signer, issuer = proof["verificationMethod"].partition("#")[0], credential["issuer"]["id"]
    if signer != issuer or not key_did(signer):
        raise wrong_signer(signer, issuer)
    check_signature(key_of_did(signer), "EdDSA", from_multibase(proof.get("proofValue")), message)
    return str(signer)


def _check_foreign(credential: dict[str, Any], proof: Any, expander: Expander) -> str:
    if not isinstance(proof, dict):
        raise Unchecked("Its proof is not in a known form.")
    suite = proof.get("cryptosuite") if as_list(proof.get("type")) == ["DataIntegrityProof"] else None
    if suite not in (RDFC_SUITE, JCS_SUITE):
        name = proof.get("cryptosuite") or proof.get("type")
        raise Unchecked(f"Its kind of proof, {quoted(name)}, cannot be checked here.")
    method = proof.get("verificationMethod")
    method = method.get("id") if isinstance(method, dict) else method
    if not (signer := key_did(method)):
        raise Unchecked(f"Its key {quoted(method)} cannot be looked up offline.")
    key = key_of_did(signer)
    unsigned, options = _secured_part(credential, proof), without(proof, "proofValue")
    if suite == JCS_SUITE:
        expander.spend(unsigned)
        if options.get("@context", unsigned.get("@context")) != unsigned.get("@context"):
            raise Failed("The signature does not cover its context.")
        message = b"".join(hashlib.sha256(canonical_json(part)).digest() for part in (options, unsigned))
    else:
        options["@context"] = unsigned.get("@context")
        message = expander.dataset(options).digest() + expander.dataset(unsigned).digest()
    check_signature(key, "EdDSA", from_multibase(proof.get("proofValue")), message)
    if proof.get("proofPurpose") != "assertionMethod":
        raise Failed(f"Its proof was made for {quoted(proof.get('proofPurpose'))}, not to assert a credential.")
    if suite == RDFC_SUITE:
        require_plain_spelling(unsigned)
        require_plain_spelling(options)
    return signer


def _secured_part(credential: dict[str, Any], proof: dict[str, Any]) -> dict[str, Any]:
    """A proof in a chain also covers the earlier proofs that it names."""
    unsigned = without(credential, "proof")
    if named := as_list(proof.get("previousProof")):
        earlier = [each for each in as_list(credential["proof"]) if isinstance(each, dict) and each.get("id") in named]
        if len(earlier) < len(named):
            raise Failed("Its proof builds on an earlier one that is missing.")
        unsigned["proof"] = earlier
    return unsigned


@dataclass(frozen=True)
class Token:
    header: dict[str, Any]
    claims: dict[str, Any]
    signed: bytes
    signature: str

    @property
    def credential(self) -> dict[str, Any]:
        inner = self.claims.get("vc")
        return inner if isinstance(inner, dict) else self.claims


def is_envelope(credential: dict[str, Any]) -> bool:
    return "EnvelopedVerifiableCredential" in as_list(credential.get("type"))


def enveloped_text(envelope: dict[str, Any]) -> str:
    if extra := envelope.keys() - {"@context", "id", "type"}:
        raise Failed(f"The signature does not cover the field {quoted(min(extra))} of its envelope.")
    media_type, _, text = str(envelope.get("id")).partition(",")
    if not media_type.startswith("data:"):
        raise Unchecked("Its envelope holds no credential.")
    return unquote(text)


def parse_token(text: str) -> Token:
    try:
        head, body, signature = text.strip().split(".")
        header, claims = json.loads(from_base64url(head)), json.loads(from_base64url(body))
    except (ValueError, RecursionError):
        header = claims = None
    if not isinstance(header, dict) or not isinstance(claims, dict):
        raise Unchecked("It is neither a JSON credential nor a readable JWT.")
    return Token(header, claims, f"{head}.{body}".encode(), signature)


def check_token(token: Token) -> str:
    """Returns the signer."""
    algorithm = token.header.get("alg")
    if str(algorithm).lower() == "none" or not token.signature:
        raise Failed("It is a JWT with its signature left off.")
    if algorithm not in ALGORITHMS:
        raise Unchecked(f"Its algorithm {quoted(algorithm)} cannot be checked here.")
    if "crit" in token.header or "~" in token.signature:
        raise Unchecked("It uses a JWT extension that cannot be checked here.")
    issuers = [did for did in (issuer_did(token.credential), key_did(token.claims.get("iss"))) if did]
    signer, key = _signing_key(token.header, issuers)
    try:
        signature = from_base64url(token.signature)
    except ValueError:
        raise Failed("Its signature is damaged.") from None
    check_signature(key, algorithm, signature, token.signed)
    for issuer in issuers:
        if key_of_did(issuer) != key:
            raise wrong_signer(signer, issuer)
    return issuers[0] if issuers else signer


def _signing_key(header: dict[str, Any], issuers: list[str]) -> tuple[str, PublicKey]:
    name = header.get("kid")
    if did := key_did(name):
        return did, key_of_did(did)
    if "jwk" in header:
        key = key_of_jwk(header["jwk"])
        return thumbprint_uri(key), key
    if issuers:
        return issuers[0], key_of_did(issuers[0])
    if name is None:
        raise Unchecked("It does not say which key signed it.")
    raise Unchecked(f"Its key {quoted(name)} cannot be looked up offline.")


def verify(credential: dict[str, Any] | str, now: datetime, progress: Progress | None = None) -> Verdict:
    """Checks a JSON credential or a compact JWT, offline. Whatever it holds, the answer is a verdict."""
    return _verify(credential, as_utc(now), progress, Expander(), 0)


def _verify(entry: Any, now: datetime, progress: Progress | None, expander: Expander, depth: int) -> Verdict:
    try:
        if depth > MAX_NESTING:
            raise Unchecked("It is nested inside too many other credentials.")
        credential, token = _open(entry)
    except (Failed, Unchecked) as fault:
        return _refusal(fault)
    members = _members(credential)
    embedded = []
    for member in members:
        embedded.append(_verify(member, now, None, expander, depth + 1))
        if progress:
            progress(len(embedded), len(members) + 1)
    if token:
        verdict = _judge(lambda: check_token(token))
    elif as_list(credential.get("proof")):
        verdict = _judge(lambda: check_proofs(credential, expander))
    else:
        verdict = Verdict(ProofStatus.UNSIGNED, detail="It is not signed.")
    if verdict.signer and credential.get("credentialStatus"):
        verdict = replace(verdict, detail="The signature is valid; whether it was revoked cannot be checked offline.")
    dated = [credential, token.claims] if token else [credential, *as_list(credential.get("proof"))]
    if progress:
        progress(len(members) + 1, len(members) + 1)
    return replace(_with_dates(verdict, dated, now), embedded=tuple(embedded))


def _open(entry: Any) -> tuple[dict[str, Any], Token | None]:
    if isinstance(entry, dict) and is_envelope(entry):
        entry = enveloped_text(entry)
    if isinstance(entry, str):
        token = parse_token(entry)
        return token.credential, token
    if not isinstance(entry, dict):
        raise Unchecked("It is not a credential.")
    return entry, None


def _members(credential: dict[str, Any]) -> list[Any]:
    subjects = [subject for subject in as_list(credential.get("credentialSubject")) if isinstance(subject, dict)]
    return [member for subject in subjects for member in as_list(subject.get("verifiableCredential"))]


def _judge(check: Callable[[], str]) -> Verdict:
    try:
        return Verdict(ProofStatus.VALID, check(), "The signature is valid.")
    except (Failed, Unchecked) as fault:
        return _refusal(fault)
    except RecursionError:
        return Verdict(ProofStatus.UNCHECKED, detail="It is nested too deeply to check.")
    except Exception as error:  # noqa: BLE001 - PyLD raises every kind of error on malformed documents
        return Verdict(ProofStatus.UNCHECKED, detail=f"It is too malformed to check ({type(error).__name__}).")


def _refusal(fault: Failed | Unchecked) -> Verdict:
    return Verdict(ProofStatus.FAILED if isinstance(fault, Failed) else ProofStatus.UNCHECKED, detail=str(fault))


def _with_dates(verdict: Verdict, dated: list[Any], now: datetime) -> Verdict:
    if verdict.status is ProofStatus.FAILED:
        return verdict
    try:
        reason = lapse(dated, now)
    except Unchecked as doubt:
        return _refusal(doubt) if verdict.status is ProofStatus.VALID else verdict
    return replace(verdict, status=ProofStatus.EXPIRED, detail=reason) if reason else verdict
