from learner_memory._exchange.vocabulary import EVIDENCE_TERMS, VERSION_TERMS, encode_version
from learner_memory.schema import Evidence, MemoryItem
from tests.memory.exchange.records import item, item_with_no_defaults


def test_the_table_covers_every_field_but_the_learners_id():
    assert set(VERSION_TERMS) == set(MemoryItem.model_fields) - {"learner_id"}
    assert set(EVIDENCE_TERMS) == set(Evidence.model_fields)
    assert len(encode_version(item_with_no_defaults())) == len(VERSION_TERMS)


def test_what_an_absent_term_means_is_fixed():
    """Files already exported rely on these defaults."""
    plain = item(subject="general", status="active", version=1, change="created", verification="local", negated=False)
    assert encode_version(plain) == {
        "memoryId": plain.memory_id,
        "content": "Adds fractions",
        "category": "mastery",
        "sourceType": "assessed",
        "confidence": "0.8",
        "wordedBy": "math_tutor",
        "changedBy": "math_tutor",
        "changeReason": "First seen",
        "createdAt": "2026-03-01T09:30:15.123456Z",
        "updatedAt": "2026-03-01T09:30:15.123456Z",
    }
    assert Evidence.model_fields["source_type"].default == "user_declared"


def test_control_characters_in_metadata_are_escaped():
    assert encode_version(item_with_no_defaults())["metadataJson"].isprintable()
