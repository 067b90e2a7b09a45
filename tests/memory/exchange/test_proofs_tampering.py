"""Changes to our own signed records."""

import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learner_memory._exchange.proofs import Verdict, verify
from learner_memory._exchange.proofs.linked_data import objects
from learner_memory._exchange.proofs.shape import without
from learner_memory._exchange.vocabulary import NAMESPACE
from learner_memory._exchange.writers.clr import BADGE_CONTEXT, CLR_CONTEXT, VC_CONTEXT
from tests.memory.exchange.records import item, snapshot
from tests.memory.exchange.test_proofs_support import (
    LATER,
    STRANGER,
    badge,
    members,
    pyld_canonical,
    pyld_signed,
    signed_record,
    unsigned_record,
)

TWO_GOALS = snapshot(*([item(memory_id=name, content=name, category="goal", status="rejected")] for name in "ab"))
RECORD, BADGE = signed_record(TWO_GOALS), pyld_signed(badge())


@pytest.fixture
def record():
    return deepcopy(RECORD)


def version_of(credential):
    return credential["credentialSubject"]["memory"]["history"][0]


def same_rdf(one, other):
    return pyld_canonical(without(one, "proof")) == pyld_canonical(without(other, "proof"))


def statuses(record):
    verdict = verify(record, LATER)
    return [each.status for each in (verdict, *verdict.embedded)]


def test_an_edit_fails_its_credential_and_the_record(record):
    version_of(members(record)[1])["content"] = "Something else"
    assert statuses(record) == ["failed", "valid", "failed"]
    assert verify(record, LATER).signer is None


def test_leaving_a_credential_out_fails_the_record(record):
    members(record).pop()
    assert statuses(record) == ["failed", "valid"]


def test_a_record_with_no_proofs_is_unsigned():
    assert statuses(unsigned_record(TWO_GOALS)) == ["unsigned"] * 3


def test_another_key_cannot_sign_for_our_issuer(record):
    verdict = verify(pyld_signed(without(members(record)[0], "proof"), STRANGER), LATER)
    assert verdict.status == "failed"
    assert "not the key of its issuer" in verdict.detail


@pytest.mark.parametrize("original", [members(RECORD)[0], BADGE], ids=["ours", "foreign"])
def test_trap_an_undefined_field_is_refused(original):
    credential = deepcopy(original)
    credential["credentialSubject"]["grade"] = "A+"
    assert same_rdf(credential, original)
    verdict = verify(credential, LATER)
    assert verdict.status == "failed"
    assert "'grade'" in verdict.detail


def test_trap_swapping_two_meanings_in_the_context_is_refused(record):
    credential = members(record)[0]
    for node in (credential["@context"][-1], version_of(credential)):
        node["content"], node["changeReason"] = node["changeReason"], node["content"]
    assert same_rdf(credential, members(RECORD)[0])
    verdict = verify(credential, LATER)
    assert verdict.status == "failed"
    assert "exact context" in verdict.detail


def test_trap_swapping_memories_fails_both_credentials(record):
    first, second = (each["credentialSubject"] for each in members(record))
    first["memory"], second["memory"] = second["memory"], first["memory"]
    assert statuses(record) == ["valid", "failed", "failed"]


def respell(credential):
    version_of(credential)[NAMESPACE + "memoryStatus"] = version_of(credential).pop("memoryStatus")


def nest(credential):
    version_of(credential)["@nest"] = {"memoryStatus": version_of(credential).pop("memoryStatus")}


def include(credential):
    version = version_of(credential)
    credential["@included"] = [{"id": version["id"], "memoryStatus": version.pop("memoryStatus")}]


def wrap(credential):
    version_of(credential)["memoryStatus"] = ["rejected"]


def hide_the_namespace(credential):
    hidden = json.dumps(credential["@context"].pop()).replace(NAMESPACE, "p:" + NAMESPACE[5:])
    credential["@context"] += [{"p": {"@id": NAMESPACE[:5], "@prefix": True}}, json.loads(hidden)]


@pytest.mark.parametrize("change", [respell, nest, include, wrap, hide_the_namespace])
def test_the_same_rdf_in_another_spelling_is_refused(record, change):
    credential = members(record)[0]
    change(credential)
    assert same_rdf(credential, members(RECORD)[0])
    assert verify(credential, LATER).status == "failed"


def test_our_terms_under_an_unknown_context_are_refused(record):
    credential = members(record)[0]
    credential["@context"][-1] = "https://example.org/context.json"
    assert verify(credential, LATER).status == "failed"


def test_someone_else_may_bundle_our_credentials(record):
    bundle = badge(
        type=["VerifiableCredential", "ClrCredential"],
        issuer=STRANGER.did,
        credentialSubject={"type": ["ClrSubject"], "verifiableCredential": members(record)},
    )
    bundle["@context"] = [VC_CONTEXT, CLR_CONTEXT, BADGE_CONTEXT]
    assert statuses(pyld_signed(bundle, STRANGER)) == ["valid"] * 3


KEYS = st.sampled_from(["@context", "@graph", "id", "type", "proof", "issuer", "validUntil", "verifiableCredential"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a.b.c", "did:key:z", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=60)
@given(st.data(), st.sampled_from([RECORD, BADGE]), JSON)
def test_any_damage_gets_a_printable_verdict(data, original, value):
    credential = deepcopy(original)
    nodes = list(objects(credential, skip="@context"))
    node = nodes[data.draw(st.integers(0, len(nodes) - 1))]
    node[data.draw(st.sampled_from(sorted(node)) | KEYS)] = value
    for verdict in (verify(credential, LATER), verify(value, LATER)):
        assert isinstance(verdict, Verdict)
        assert verdict.detail.isprintable()
        assert verdict.detail.endswith(".")
