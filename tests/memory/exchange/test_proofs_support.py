"""What the proof tests share: our signed records, and other people's, signed by PyLD alone."""

import hashlib
import json
from dataclasses import replace
from datetime import timedelta

from pyld import jsonld

from learner_memory._exchange.proofs import Signer, sign_clr
from learner_memory._exchange.proofs.linked_data import load_context
from learner_memory._exchange.proofs.signing import proof_options
from learner_memory._exchange.writers.clr import BADGE_CONTEXT, VC_CONTEXT, to_clr
from tests.memory.exchange.records import NOW

SIGNER, STRANGER = Signer(bytes(range(32))), Signer(bytes(32))
LATER = NOW + timedelta(days=30)


def unsigned_record(snapshot):
    return to_clr(replace(snapshot, issuer_id=SIGNER.did))


def signed_record(snapshot):
    return json.loads(json.dumps(sign_clr(unsigned_record(snapshot), SIGNER)))


def members(record):
    return record["credentialSubject"]["verifiableCredential"]


def pyld_canonical(document):
    options = {"algorithm": "URDNA2015", "format": "application/n-quads", "documentLoader": load_context}
    return jsonld.normalize(document, options)


def pyld_signed(credential, signer=SIGNER, **changes):
    options = proof_options(credential, signer) | changes
    parts = (options | {"@context": credential["@context"]}, credential)
    message = b"".join(hashlib.sha256(pyld_canonical(part).encode()).digest() for part in parts)
    return credential | {"proof": options | {"proofValue": signer.sign(message)}}


def badge(**changes):
    achievement = {"id": "urn:example:fractions", "type": ["Achievement"], "name": "Fractions", "creditsAvailable": 2.5}
    return {
        "@context": [VC_CONTEXT, BADGE_CONTEXT],
        "id": "urn:example:badge",
        "type": ["VerifiableCredential", "OpenBadgeCredential"],
        "issuer": {"id": SIGNER.did, "type": ["Profile"], "name": "A school"},
        "validFrom": "2026-01-01T00:00:00Z",
        "credentialSubject": {
            "id": "urn:example:learner",
            "type": ["AchievementSubject"],
            "achievement": achievement,
            "result": [{"type": ["Result"], "value": "A"}],
        },
    } | changes
