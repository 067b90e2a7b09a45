import json

import pytest

from learner_memory._exchange.writers.clr import BADGE_CONTEXT, CLR_CONTEXT, MEMORY_CONTEXT, VC_CONTEXT, to_clr
from learner_memory.schema import Category, Status
from tests.memory.exchange.records import (
    LEARNER_ID,
    assert_schema_valid,
    decode_version,
    item,
    snapshot,
    varied_snapshot,
)


def credentials(record):
    return to_clr(record)["credentialSubject"]["verifiableCredential"]


def objects(node, skip=None):
    if isinstance(node, dict):
        yield node
        node = [value for key, value in node.items() if key != skip]
    if isinstance(node, list):
        for child in node:
            yield from objects(child, skip)


def test_the_record_and_its_badges_pass_the_schemas(shared, tmp_path):
    badges = [each for each in credentials(varied_snapshot()) if "AchievementCredential" in each["type"]]
    assert_schema_valid([to_clr(varied_snapshot()), *badges], shared, tmp_path)


def test_every_version_comes_back_whole_and_in_order():
    record = varied_snapshot()
    written = [each["credentialSubject"]["memory"]["history"] for each in json.loads(json.dumps(credentials(record)))]
    assert [list(map(decode_version, history)) for history in written] == list(record.histories)


def test_every_key_is_defined_and_ours_clash_with_none(shared):
    files = json.loads((shared / "standards/contexts.json").read_bytes())
    urls = (VC_CONTEXT, CLR_CONTEXT, BADGE_CONTEXT)
    contexts = [json.loads((shared / "standards" / files[url]).read_bytes()) for url in urls]
    standard = {key for node in objects(contexts) for key in node}
    assert standard & set(MEMORY_CONTEXT) == {"@protected"}
    used = {key for node in objects(to_clr(varied_snapshot()), skip="@context") for key in node}
    assert used <= standard | set(MEMORY_CONTEXT)


def test_every_node_has_an_id_and_no_value_is_a_float():
    for node in objects(to_clr(varied_snapshot()), skip="@context"):
        assert node["id"].startswith("urn:")
        assert not any(isinstance(value, float) for value in node.values())


def test_a_signature_will_cover_the_order_of_our_arrays():
    memories = [each["credentialSubject"]["memory"] for each in credentials(varied_snapshot())]
    arrays = {key for node in objects(memories) for key, value in node.items() if isinstance(value, list)}
    assert arrays == {"history", "memoryEvidence", "allowedPurposes"}
    assert all({"@list", "@json"} & set(MEMORY_CONTEXT[key].values()) for key in arrays)


def test_versions_and_evidence_never_share_an_id():
    memories = [each["credentialSubject"]["memory"] for each in credentials(varied_snapshot())]
    ids = [node["id"] for node in objects(memories)]
    assert len(ids) == len(set(ids))


def test_the_record_says_why_it_was_made_and_not_who_the_learner_is():
    document = to_clr(snapshot([item()], partial=True, purpose="transfer"))
    assert (document["partial"], document["exportPurpose"]) == (True, "transfer")
    assert LEARNER_ID not in json.dumps(document)


@pytest.mark.parametrize("category", Category)
def test_only_mastery_is_an_achievement(category):
    [credential] = credentials(snapshot([item(category=category)]))
    assert credential["type"][1] == ("AchievementCredential" if category == "mastery" else "LearnerMemoryCredential")


@pytest.mark.parametrize(
    ("changes", "label", "narrative"),
    [
        ({}, "Assessed", "checked answers"),
        ({"source_type": "user_declared"}, "Self-reported", "The learner said"),
        ({"source_type": "model_inferred"}, "Tutor's guess", "inferred"),
        ({"verification": "unverified"}, "Unverified assessment", "could not be verified"),
    ],
)
def test_a_competency_states_its_basis_and_claims_no_result(changes, label, narrative):
    [credential] = credentials(snapshot([item(content="Struggles with ratios", **changes)]))
    achievement = credential["credentialSubject"]["achievement"]
    assert achievement["achievementType"] == "Competency"
    assert credential["name"] == achievement["name"] == f"{label} mastery note: Struggles with ratios"
    assert narrative in achievement["criteria"]["narrative"]
    assert "not an award" in achievement["description"]
    assert "result" not in credential["credentialSubject"]


@pytest.mark.parametrize("status", [status for status in Status if status != "active"])
def test_a_memory_that_is_not_active_says_so_first(status):
    [credential] = credentials(snapshot([item(), item(version=2, status=status)]))
    assert credential["credentialSubject"]["achievement"]["name"].lower().startswith(f"[{status}, not in force]")


def test_editing_one_export_does_not_change_the_next():
    before = json.dumps(to_clr(varied_snapshot()))
    for node in list(objects(to_clr(varied_snapshot()))):
        node.clear()
    assert json.dumps(to_clr(varied_snapshot())) == before
