"""Other people's JSON credentials."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from learner_memory._exchange.proofs import Signer, linked_data, verify, verifying
from learner_memory._exchange.proofs.linked_data import Expander, standard_contexts
from learner_memory._exchange.proofs.shape import without
from learner_memory._exchange.proofs.signing import from_multibase
from learner_memory._exchange.writers.clr import BADGE_CONTEXT, VC_CONTEXT
from tests.memory.exchange.test_proofs_support import LATER, SIGNER, STRANGER, badge, pyld_canonical, pyld_signed

LINK = "https://example.org/link"
SAMPLE_DAY = datetime(2026, 12, 1, tzinfo=UTC)


@pytest.fixture
def vectors(shared, monkeypatch):
    """The W3C's vectors use its examples context, which the product does not hold."""
    examples = json.loads((shared / "standards/contexts/credentials-examples-v2.jsonld").read_bytes())
    held = standard_contexts() | {"https://www.w3.org/ns/credentials/examples/v2": examples}
    monkeypatch.setattr(linked_data, "standard_contexts", lambda: held)
    return shared / "standards/vc-di-eddsa"


def samples(shared):
    for path in sorted((shared / "standards/samples").glob("*/*/*")):
        if path.parts[-3] in ("clr", "openbadges"):
            text = path.read_text(encoding="utf-8")
            yield path.name, json.loads(text) if path.suffix == ".json" else text


def with_context(credential, context):
    return credential | {"@context": [VC_CONTEXT, BADGE_CONTEXT, context]}


def test_the_w3c_vector_is_reproduced(vectors):
    folder = vectors / "eddsa-rdfc-2022"
    signed = json.loads((folder / "signedDataInt.json").read_bytes())
    [secret] = [
        key for name, key in json.loads((vectors / "keyPair.json").read_bytes()).items() if "public" not in name
    ]
    signer = Signer(from_multibase(secret)[2:])
    assert Expander().dataset(without(signed, "proof")).canonical() == (folder / "canonDocDataInt.txt").read_text()
    assert signer.sign(bytes.fromhex((folder / "combinedHashDataInt.txt").read_text())) == signed["proof"]["proofValue"]
    assert verify(signed, LATER).signer == signer.did


@pytest.mark.parametrize(
    "name",
    [
        "eddsa-rdfc-2022/signedDataInt.json",
        "eddsa-jcs-2022/signedJCS.json",
        "proof-set-chain/signedProofSet2.json",
        "proof-set-chain/signedProofChain2.json",
    ],
)
def test_w3c_vectors_verify_until_they_are_changed(vectors, name):
    signed = json.loads((vectors / name).read_bytes())
    assert verify(signed, LATER).status == "valid"
    assert verify(signed | {"name": "Another"}, LATER).status == "failed"


def test_no_published_sample_fails(shared):
    verdicts = [verify(sample, SAMPLE_DAY) for _, sample in samples(shared)]
    assert Counter(each.status for each in verdicts) == {"valid": 2, "unsigned": 27, "expired": 3, "unchecked": 34}
    assert "failed" not in {inner.status for each in verdicts for inner in each.embedded}


def test_published_signatures_hold_when_we_are_given_their_keys(shared, monkeypatch):
    """Most samples repeat their key in the fragment of a web address, which makes them a test of our RDF."""
    monkeypatch.setattr(verifying, "key_did", lambda method: "did:key:" + method.partition("#")[2])
    chosen = [sample for name, sample in samples(shared) if name in ("simple.json", "endorsement-valid.json")]
    assert [verify(sample, SAMPLE_DAY).status for sample in chosen] == ["valid"] * 3


@pytest.mark.parametrize(
    "value",
    [
        [1, -2.5, 1e-7, 1e21, True, "", {"@value": "é", "@language": "fr-CA"}],
        {"@list": ["a", "a", "a", {"@list": []}]},
        [{LINK: [{LINK: "a"}, {LINK: "a"}]}, {LINK: [{LINK: "a"}, {LINK: "b"}]}],
        [{"id": f"_:{n}", LINK: {"id": f"_:{(n + 1) % 3}"}} for n in range(3)],
        {"@value": {"b": 1.0, "a": [None]}, "@type": "@json"},
    ],
)
def test_our_rdf_is_pylds(value):
    credential = badge() | {LINK: value}
    assert Expander().dataset(credential).canonical() == pyld_canonical(credential)


def test_the_signer_is_the_key_and_not_the_issuer_that_is_claimed():
    verdict = verify(pyld_signed(badge(issuer="https://famous.example"), STRANGER), LATER)
    assert (verdict.status, verdict.signer) == ("valid", STRANGER.did)
    assert verify(pyld_signed(badge(), STRANGER), LATER).status == "failed"


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"validUntil": "2026-02-01T00:00:00Z"}, "expired", "expired on 2026-02-01"),
        ({"validUntil": "9999-12-31T23:59:59-12:00"}, "valid", "valid"),
        ({"validUntil": "soon"}, "unchecked", "not a date"),
        ({"validFrom": "2026-04-01T00:00:00Z"}, "valid", "valid"),
        ({"validFrom": "2026-04-03T00:00:00Z"}, "expired", "not valid until"),
        ({"credentialStatus": {"id": "https://example.org/status"}}, "valid", "revoked"),
        (with_context({}, {"house": LINK}) | {"house": "Red"}, "valid", "valid"),
    ],
)
def test_a_genuine_badge_and_its_forgery(changes, status, words):
    signed = pyld_signed(badge(**changes))
    verdict = verify(signed, LATER)
    assert verdict.status == status
    assert words in verdict.detail
    assert verify(signed | {"name": "Added"}, LATER).status == "failed"


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"verificationMethod": "did:web:example.org#key"}, "unchecked"),
        ({"cryptosuite": "bbs-2023"}, "unchecked"),
        ({"proofPurpose": "authentication"}, "failed"),
        ({"expires": "2026-02-01T00:00:00Z"}, "expired"),
    ],
)
def test_the_terms_of_a_proof(changes, status):
    assert verify(pyld_signed(badge(), **changes), LATER).status == status


def test_a_proof_set_needs_one_good_proof_and_no_wrong_one():
    good, countersigned = (pyld_signed(badge(), signer)["proof"] for signer in (SIGNER, STRANGER))
    assert verify(badge(proof=[{"type": "Unknown"}, countersigned, good]), LATER).signer == SIGNER.did
    assert verify(badge(proof=[good, good | {"proofValue": "z0"}]), LATER).status == "failed"


@pytest.mark.parametrize("url", ["https://example.org/context", "https://purl.imsglobal.org/spec/ob/v3p0/context.json"])
def test_an_unknown_context_is_named(url):
    for context in (url, {"@import": url}):
        verdict = verify(with_context(pyld_signed(badge()), context), LATER)
        assert verdict.status == "unchecked"
        assert url in verdict.detail


@pytest.mark.parametrize("changes", [{"evidence": "relative"}, {"@index": "note"}, {"evidence": {"type": "Undefined"}}])
def test_what_rdf_leaves_out_is_not_taken_as_signed(changes):
    verdict = verify(pyld_signed(badge()) | changes, LATER)
    assert verdict.status == "failed"
    assert "does not cover" in verdict.detail


def test_an_expiry_cannot_be_hidden_by_respelling_it():
    end = {"@value": "2026-02-01T00:00:00Z", "@type": "http://www.w3.org/2001/XMLSchema#dateTime"}
    iri = "https://www.w3.org/2018/credentials#validUntil"
    rest = without(pyld_signed(badge(validUntil=end["@value"])), "validUntil")
    for hidden in ({iri: end}, {"@nest": {"validUntil": end}}, with_context({"ends": end}, {"ends": iri})):
        assert verify(rest | hidden, LATER).status == "unchecked"


def test_a_result_cannot_be_hidden_in_a_second_copy_of_the_subject():
    signed = pyld_signed(badge())
    subject = signed["credentialSubject"]
    halves = [without(subject, "result"), without(subject, "achievement")]
    assert verify(signed | {"credentialSubject": halves}, LATER).status == "unchecked"


def test_work_is_bounded(monkeypatch):
    signed = pyld_signed(badge())
    clique = [{"id": f"_:{n}", LINK: [{"id": f"_:{m}"} for m in range(12) if m != n]} for n in range(12)]
    assert "look-alike" in verify(signed | {LINK: clique}, LATER).detail
    deep = nested = {}
    for _ in range(5_000):
        deep, nested = {LINK: deep}, {"credentialSubject": {"verifiableCredential": nested}}
    assert "too deeply" in verify(signed | deep, LATER).detail
    assert verify(nested, LATER).status == "unsigned"
    monkeypatch.setattr(linked_data, "MAX_VALUES", 100)
    assert "too large" in verify(signed | {LINK: list(range(100))}, LATER).detail
