import json
from datetime import timedelta

import pytest

from learner_memory._exchange.vocabulary import NAMESPACE
from learner_memory._exchange.writers.caliper import to_caliper
from tests.memory.exchange.records import (
    LEARNER_ID,
    LEARNER_URN,
    NOW,
    assert_schema_valid,
    decode_version,
    item,
    snapshot,
    varied_snapshot,
)


def event(**changes):
    return to_caliper(snapshot([item(**changes)]))["data"][0]


def test_the_envelope_passes_the_schemas(shared, tmp_path):
    assert_schema_valid([to_caliper(varied_snapshot())], shared, tmp_path)


def test_every_version_comes_back_whole_and_in_order():
    record = varied_snapshot()
    events = json.loads(json.dumps(to_caliper(record)))["data"]
    versions = [version for history in record.histories for version in history]
    assert [decode_version(each["extensions"], NAMESPACE) for each in events] == versions
    assert all(key.startswith(NAMESPACE) for each in events for key in each["extensions"])


def test_the_learner_is_named_only_by_their_urn():
    envelope = to_caliper(varied_snapshot())
    assert LEARNER_ID not in json.dumps(envelope)
    assert {each["extensions"][f"{NAMESPACE}learner"] for each in envelope["data"]} == {LEARNER_URN}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "GradeEvent Graded SoftwareApplication"),
        ({"change": "merged"}, "GradeEvent Graded SoftwareApplication"),
        ({"changed_by": "learner"}, "GradeEvent Graded Person"),
        ({"verification": "unverified"}, "Event Created SoftwareApplication"),
        ({"source_type": "model_inferred"}, "Event Created SoftwareApplication"),
        ({"change": "superseded"}, "Event Modified SoftwareApplication"),
        ({"changed_by": "learner", "category": "goal"}, "ResourceManagementEvent Created Person"),
        ({"changed_by": "learner", "change": "corrected"}, "ResourceManagementEvent Modified Person"),
        ({"changed_by": "learner", "change": "restored"}, "ResourceManagementEvent Restored Person"),
        ({"changed_by": "learner", "change": "rejected"}, "ResourceManagementEvent Deleted Person"),
    ],
)
def test_the_event_fits_what_happened(changes, expected):
    written = event(**changes)
    assert [written["type"], written["action"], written["actor"]["type"]] == expected.split()


@pytest.mark.parametrize("score", [0, 0.75, 1])
def test_a_recorded_score_is_given(score):
    generated = event(metadata={"score": score})["generated"]
    assert (generated["scoreGiven"], generated["maxScore"]) == (score, 1)


@pytest.mark.parametrize("metadata", [{}, {"score": True}, {"score": "0.5"}, {"score": 78}, {"score": -0.1}])
def test_nothing_else_passes_for_a_score(metadata):
    assert "scoreGiven" not in event(metadata=metadata)["generated"]


def test_an_event_keeps_its_id_in_a_later_and_narrower_export():
    first, third = item(), item(version=3, change="corrected")
    whole = to_caliper(snapshot([first, third]))["data"]
    later = to_caliper(snapshot([third], created_at=NOW + timedelta(days=1)))["data"]
    assert whole[0]["id"] != whole[1]["id"] == later[0]["id"]


def test_times_have_exactly_milliseconds():
    assert event()["eventTime"] == "2026-03-01T09:30:15.123Z"
    assert event(updated_at=NOW.replace(microsecond=0))["eventTime"] == "2026-03-01T09:30:15.000Z"
