import json
import subprocess
import sys
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learner_memory._exchange.proofs import Signer, sign_clr, verify
from learner_memory._exchange.proofs.shape import credential_dataset, without
from learner_memory.errors import InvalidInput
from learner_memory.schema import Evidence
from tests.memory.exchange.records import NOW, TEXT, item, item_with_no_defaults, snapshot, varied_snapshot
from tests.memory.exchange.test_proofs_support import (
    LATER,
    SIGNER,
    STRANGER,
    members,
    pyld_canonical,
    pyld_signed,
    signed_record,
    unsigned_record,
)

texts = st.text('a\\"\n\t\u2028\u2029é分\uff5e😀<>_: .', max_size=8).map("x{}x".format)
versions = st.fixed_dictionaries(
    {
        "content": texts,
        "category": st.sampled_from(["mastery", "goal"]),
        "confidence": st.floats(0, 1),
        "negated": st.booleans(),
        "purposes": st.lists(st.sampled_from(["a", "é分"]), max_size=6),
        "evidence": st.lists(texts.map(lambda quote: Evidence(quote=quote, at=NOW)), max_size=2),
        "metadata": st.dictionaries(st.text(max_size=2), st.text(max_size=2), max_size=1),
    }
)


def awkward_snapshot():
    twins = [[item(memory_id=f"twin-{n}", content=f"{TEXT}\u2028end", purposes=("a",) * 20)] for n in range(3)]
    return snapshot(*varied_snapshot().histories, *twins)


@settings(max_examples=20)
@given(st.lists(st.lists(versions, min_size=1, max_size=2), min_size=1, max_size=2))
def test_our_canonical_form_is_pylds(drafts):
    histories = [
        [item(memory_id=f"m{n}", version=version, **fields) for version, fields in enumerate(draft, start=1)]
        for n, draft in enumerate([*drafts, drafts[0]])
    ]
    record = signed_record(snapshot(*histories))
    for credential in (record, members(record)[0]):
        unsigned = without(credential, "proof")
        assert credential_dataset(unsigned).canonical() == pyld_canonical(unsigned)


def test_every_field_gets_the_signature_that_pyld_gives():
    record = signed_record(snapshot([item_with_no_defaults()], [item(category="goal")], partial=True))
    for credential in (record, *members(record)):
        assert pyld_signed(without(credential, "proof")) == credential


@pytest.mark.server
def test_an_independent_verifier_accepts_the_record(shared, tmp_path):
    path = tmp_path / "record.json"
    path.write_text(json.dumps(signed_record(awkward_snapshot()), ensure_ascii=False), encoding="utf-8")
    result = subprocess.run([shared / "tools/check-export", path], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "proof ok" in result.stdout


def test_what_we_sign_verifies():
    verdict = verify(signed_record(awkward_snapshot()), LATER)
    assert len(verdict.embedded) == len(awkward_snapshot().histories)
    assert {(each.status, each.signer) for each in (verdict, *verdict.embedded)} == {("valid", SIGNER.did)}


def test_signing_reports_progress_and_leaves_its_input_alone():
    document = unsigned_record(snapshot([item()], [item(memory_id="other")]))
    before, signing, checking = deepcopy(document), [], []
    record = sign_clr(document, SIGNER, lambda *step: signing.append(step))
    verify(record, LATER, lambda *step: checking.append(step))
    assert document == before
    assert signing == checking == [(1, 3), (2, 3), (3, 3)]


def test_only_the_issuer_signs():
    with pytest.raises(InvalidInput, match="issuer"):
        sign_clr(unsigned_record(snapshot([item()])), STRANGER)


@pytest.mark.parametrize("seed", [b"", bytes(31), "0" * 32])
def test_a_seed_is_32_bytes(seed):
    with pytest.raises(InvalidInput, match="32 bytes"):
        Signer(seed)


@pytest.mark.parametrize("character", "\x00\x08\x0b\x0c\x1b\x7f\x85\ud800", ids=ascii)
def test_trap_control_characters_are_never_signed(character):
    with pytest.raises(InvalidInput, match=f"U\\+{ord(character):04X}"):
        sign_clr(unsigned_record(snapshot([item()])) | {"exportPurpose": f"a{character}b"}, SIGNER)


def test_trap_the_last_digit_of_a_number_is_signed():
    [credential] = members(signed_record(snapshot([item(confidence=0.1 + 0.2)])))
    [version] = credential["credentialSubject"]["memory"]["history"]
    assert version["confidence"] == "0.30000000000000004"
    for changed in ("0.3", 0.1 + 0.2):
        version["confidence"] = changed
        assert verify(credential, LATER).status == "failed"


def test_trap_a_large_record_is_signed_and_checked_without_a_json_ld_processor():
    script = """
import json, sys
from learner_memory._exchange.writers.clr import to_clr
from learner_memory._exchange.proofs import Signer, sign_clr, verify
from tests.memory.exchange.records import NOW, item, snapshot
signer = Signer(bytes(32))
record = sign_clr(to_clr(snapshot(*([item(memory_id=f"m{n}")] for n in range(150)), issuer_id=signer.did)), signer)
verdict = verify(record, NOW)
assert len(json.dumps(record)) > 256 * 1024
assert [each.status for each in (verdict, *verdict.embedded)] == ["valid"] * 151
assert not {"pyld", "openbadgeslib"} & set(sys.modules)
"""
    root = __file__.rpartition("tests")[0]
    result = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
