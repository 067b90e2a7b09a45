import json

import pytest

from learner_memory.errors import AccessDenied, Conflict, InvalidInput, NotFound


def test_corrections_and_a_restore_each_add_a_version(service, owner, issue):
    first = service.add_memory("Wants to pass", "goal", "math", "model_inferred", 0.48, grant=issue())
    service.correct_memory(first.memory_id, "Wants a B", "Mine", grant=owner, new_confidence=0.65)
    service.correct_memory(first.memory_id, "Wants an A", "Aim higher", grant=owner)
    restored = service.restore_version(first.memory_id, 1, grant=owner)
    assert [
        (v.version, v.content, v.source_type, v.confidence) for v in service.get_version_history(first.memory_id)
    ] == [
        (1, "Wants to pass", "model_inferred", 0.48),
        (2, "Wants a B", "user_declared", 0.65),
        (3, "Wants an A", "user_declared", 0.65),
        (4, "Wants to pass", "model_inferred", 0.48),
    ]
    assert (restored.created_at, restored.author, restored.changed_by) == (first.created_at, "app", "learner")
    assert service.search_memories("pass", grant=owner) == [restored]


def test_a_stale_correction_conflicts_and_a_repeated_one_changes_nothing(service, owner):
    item = service.add_memory("Likes chess", "preference", grant=owner)
    for _ in range(2):
        assert service.correct_memory(item.memory_id, "Likes go", "Mine", grant=owner).version == 2
    with pytest.raises(Conflict, match="version 2"):
        service.correct_memory(item.memory_id, "Likes poker", "Mine", grant=owner, expected_version=1)


def test_each_old_version_is_judged_on_its_own(service, owner, issue):
    item = service.add_memory("Is lazy", "mastery", "math", "model_inferred", grant=owner)
    service.correct_memory(item.memory_id, "Works slowly", "I am not lazy", grant=owner)
    college = issue(include_inferred=False)
    assert [v.content for v in service.get_version_history(item.memory_id, grant=college)] == ["Works slowly"]
    shown = [service.export_clr("alice", grant=college), service.export_caliper("alice", grant=college)]
    assert "lazy" not in json.dumps(shown) + repr(service.search_memories(grant=college))
    with pytest.raises(NotFound):
        service.restore_version(item.memory_id, 1, grant=college)


def test_a_tutors_guess_cannot_replace_the_learners_words(service, owner, math):
    item = service.add_memory("Likes chess", "preference", source_type="user_declared", grant=owner)
    with pytest.raises(AccessDenied, match="guess"):
        service.correct_memory(item.memory_id, "Hates chess", "I think so", grant=math)


def test_a_result_is_a_copy(service, owner):
    service.add_memory("Likes chess", "preference", metadata={"tags": ["a"]}, grant=owner).metadata["tags"].clear()
    assert service.search_memories(grant=owner)[0].metadata == {"tags": ["a"]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"category": "hobby"}, "'fact', 'goal'"),
        ({"content": " \u200b\n"}, "empty"),
        ({"content": "x" * 2_001}, "limit is 2,000"),
        ({"content": None}, "must be text"),
        ({"confidence": 1.5}, "confidence"),
        ({"confidence": float("nan")}, "confidence"),
        ({"source_type": "rumour"}, "user_declared"),
        ({"subject": ""}, "subject"),
        ({"subject": None}, "subject"),
        ({"metadata": {"x": object()}}, "metadata"),
        ({"grant": None}, "needs a grant"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(service, owner, fields, message):
    with pytest.raises(InvalidInput, match=message) as error:
        service.add_memory(**{"content": "Likes chess", "category": "preference", "grant": owner, **fields})
    assert "\n" not in str(error.value)
    assert service.get_profile(grant=owner).memories == []


def test_a_correction_needs_a_reason(service, owner):
    item = service.add_memory("Likes chess", "preference", grant=owner)
    with pytest.raises(InvalidInput, match="reason"):
        service.correct_memory(item.memory_id, "Likes go", "", grant=owner)


def test_search_handles_other_scripts_and_keeps_the_wording(service, owner):
    for content in ("我想先看例题", "Me cuestan las fracciones", "Likes cafés"):
        service.add_memory(content, "preference", grant=owner)
    for query, content in (
        ("例题", "我想先看例题"),
        ("fracciones", "Me cuestan las fracciones"),
        ("CAFE", "Likes cafés"),
    ):
        assert service.search_memories(query, grant=owner)[0].content == content


def test_an_export_is_scoped_with_declared_memories_first(service, owner, writing):
    with pytest.raises(NotFound, match="nothing to export"):
        service.export_clr("alice", grant=owner)
    service.add_memory("May like puzzles", "preference", grant=owner)
    service.add_memory("Likes diagrams", "preference", source_type="user_declared", grant=owner)
    service.add_memory("Needs help with ratios", "mastery", "math", grant=owner)
    for export in (service.export_clr, service.export_caliper):
        text = json.dumps(export("alice", grant=writing))
        assert text.index("Likes diagrams") < text.index("May like puzzles")
        assert "ratios" not in text
        with pytest.raises(AccessDenied):
            export("bob", grant=writing)
