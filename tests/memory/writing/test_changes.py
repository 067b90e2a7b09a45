"""When things change: merges, supersessions and disputes."""

from datetime import UTC, date, datetime

import pytest

from learner_memory.errors import AccessDenied, InvalidInput
from learner_memory.properties import Property
from learner_memory.schema import Evidence
from learner_memory.store import ScopedStore


@pytest.fixture
def say(service, owner):
    def say(*messages, grant=owner, **options):
        return [d.action for message in messages for d in service.observe(message, grant=grant, **options)]

    return say


@pytest.fixture
def record(service, owner):
    return lambda: {item.content: item.status for item in service.get_profile(grant=owner).memories}


def day(number):
    return datetime(2026, 1, number, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (
            ["I work at Google in San Francisco", "I just moved to New York for my new job at Meta"],
            {"Google": "superseded", "San Francisco": "superseded", "New York": "active", "Meta": "active"},
        ),
        (["My birthday is July 15th", "My birthday is July 20th"], {"15": "active", "20": "disputed"}),
        (["My birthday is July 15th", "my birthday is 15 july"], {"15": "active"}),
        (["I hate spicy food", "I love spicy food actually"], {"Dislikes": "superseded", "s spicy": "active"}),
        (["I live in SF", "I live in San Francisco"], {"San Francisco": "active"}),
        (["I like chess", "I like swimming"], {"chess": "active", "swimming": "active"}),
        (["I have a dog named Max", "I have a dog named Rex"], {"Max": "active", "Rex": "active"}),
        (["My dog's name is Max", "My dog's name is Rex"], {"Max": "active", "Rex": "disputed"}),
        (["My dog's name is Max", "I have a dog"], {"Max": "active"}),
        (["I have two cats", "I have three cats"], {"two": "superseded", "three": "active"}),
        (["timers help me", "timers don't help me any more"], {"timers": "superseded", "not": "active"}),
        (["fractions are hard for me", "decimals are easy"], {"fractions": "active", "decimals": "active"}),
        (
            ["I live in Leeds", "I moved to York", "I moved to Leeds"],
            {"Leeds": "superseded", "York": "superseded", "in Leeds": "active"},
        ),
    ],
)
def test_what_follows_from_two_messages(service, owner, say, messages, expected):
    say(*messages)
    memories = service.get_profile(grant=owner).memories
    assert [item.status for item in memories] == list(expected.values())
    assert all(words in item.content for words, item in zip(expected, memories, strict=True))


def test_a_paraphrase_adds_evidence_and_a_repeat_adds_nothing(service, owner, say):
    assert say("short hints help me", "I like my hints brief", "short hints help me") == [
        "accept",
        "merge",
        "unchanged",
    ]
    [item] = service.get_profile(grant=owner).memories
    assert [evidence.quote for evidence in item.evidence] == ["short hints help me", "I like my hints brief"]


@pytest.mark.parametrize("replay", [{"message_id": "m1"}, {"at": day(1)}])
def test_a_replayed_message_does_not_undo_a_later_one(say, record, replay):
    say("I live in Leeds", **replay)
    say("I moved to York")
    assert say("I live in Leeds", **replay) == ["unchanged"]
    assert record() == {"Lives in Leeds": "superseded", "Lives in York": "active"}


def test_what_was_true_on_a_date_even_when_messages_come_late(service, owner, say):
    for city, number in (("Leeds", 1), ("Bath", 20), ("York", 10)):
        say(f"I live in {city}", at=day(number))
    on = {
        n: [item.value for item in service.get_profile(grant=owner, as_of=date(2026, 1, n)).memories]
        for n in (5, 15, 25)
    }
    assert on == {5: ["Leeds"], 15: ["York"], 25: ["Bath"]}
    assert service.get_profile(grant=owner, as_of=date(2025, 1, 1)).memories == []


def test_a_deadline_is_dated_from_the_message_and_is_not_offered_once_past(service, owner, clock, say):
    sent = clock()
    clock.skip(days=6)
    say("my quiz is tomorrow", at=sent)
    [quiz] = service.get_profile(grant=owner).memories
    assert (quiz.due, quiz.status) == (date(2026, 3, 4), "expired")
    assert "quiz" not in ScopedStore(service, owner).recall("is there a quiz?")


def test_a_guess_never_overrides_and_is_overridden(service, issue, say, record):
    math = issue()
    service.add_memory("Name is Al", "fact", grant=math)
    say("My name is Alice", "I like chess")
    guess = service.add_memory("Dislikes chess", "preference", grant=math)
    assert guess.status == "disputed"
    assert record() == {
        "Name is Al": "superseded",
        "Name is Alice": "active",
        "Likes chess": "active",
        "Dislikes chess": "disputed",
    }


def test_between_said_and_assessed_the_newer_wins(service, math, say):
    def standing():
        return [item.source_type for item in service.search_memories(grant=math)]

    say("I struggle with fractions")
    service.add_memory("Is good at fractions", "mastery", "math", "assessed", grant=math)
    assert standing() == ["assessed"]
    say("fractions are hard for me")
    assert standing() == ["user_declared"]


def test_a_guess_gains_nothing_from_recall_or_repeats_until_the_learner_says_it(service, issue, say):
    math = issue()
    guess = service.add_memory("Likes chess", "preference", confidence=0.4, grant=math)
    for _ in range(50):
        assert "chess" in ScopedStore(service, math).recall("chess")
    assert service.add_memory("likes chess.", "preference", confidence=0.9, grant=math) == guess
    assert say("I like chess") == ["merge"]
    assert service.get_memory(guess.memory_id, grant=math).source_type == "user_declared"


@pytest.mark.parametrize(
    ("second", "statuses"),
    [
        ("Checks the answers twice before handing in", ["active"]),
        ("Doesn't check answers twice before handing in", ["superseded", "active"]),
        ("Never checks answers before handing in", ["active", "disputed"]),
        ("Checks answers twice before lunch", ["active", "active"]),
    ],
)
def test_free_text_is_never_overwritten_on_a_doubt(service, owner, record, second, statuses):
    for content in ("Checks answers twice before handing in", second):
        service.add_memory(content, "fact", source_type="user_declared", grant=owner)
    assert list(record().values()) == statuses


def test_texts_that_differ_in_a_number_or_an_order_stay_apart(service, owner, record):
    contents = ["Likes topic 1", "Likes topic 11", "Wants an A", "Wants a B", "Ranks C++ over C#", "Ranks C# over C++"]
    for content in contents:
        service.add_memory(content, "preference", grant=owner)
    assert record() == dict.fromkeys(contents, "active")


@pytest.mark.parametrize("side", ["current", "disputed"])
def test_confirming_either_side_settles_a_dispute_and_a_restore_undoes_it(service, owner, say, side):
    say("My birthday is July 15th", "My birthday is July 20th")
    [dispute] = service.get_disputes(grant=owner)
    winner, loser = (dispute.current, dispute.disputed)[:: 1 if side == "current" else -1]
    service.confirm_memory(winner.memory_id, grant=owner)
    assert service.get_disputes(grant=owner) == []
    assert [item.content for item in service.search_memories(grant=owner)] == [winner.content]
    service.restore_version(loser.memory_id, 1, grant=owner)
    assert [item.content for item in service.search_memories(grant=owner)] == [loser.content]


def test_a_corrected_memory_takes_part_in_later_conflicts(service, owner, say, record):
    [decision] = service.observe("I live in Leeds", grant=owner)
    service.correct_memory(decision.memory_id, "Lives in NYC", "Typo", grant=owner)
    assert say("I live in New York", "I moved to York") == ["merge", "supersede"]


def test_what_the_learner_rejected_stays_out(service, owner, math, say, record, clock):
    evidence = [Evidence(quote="I just put anything", at=clock(), source_type="model_inferred")]
    guess = service.add_memory("Rushes through problems", "mastery", "math", evidence=evidence, grant=math)
    other = service.add_memory("Is careful", "mastery", "math", grant=math)
    with pytest.raises(AccessDenied):
        service.reject_memory(guess.memory_id, grant=math)
    service.reject_memory(guess.memory_id, grant=owner)
    for attempt in (
        lambda: service.add_memory("Tends to rush through the problems", "mastery", "algebra", grant=math),
        lambda: service.add_memory("Is careless", "mastery", "math", evidence=evidence, grant=math),
        lambda: service.correct_memory(other.memory_id, "Rushes through problems", "Again", grant=math),
        lambda: ScopedStore(service, math).put(("memories", "alice"), "k", {"content": "Rushes through problems"}),
    ):
        with pytest.raises(AccessDenied, match="rejected or erased"):
            attempt()
    assert record() == {"Rushes through problems": "rejected", "Is careful": "active"}
    service.restore_version(guess.memory_id, 1, grant=owner)
    assert service.add_memory("Rushes through problems", "mastery", "math", grant=math).memory_id == guess.memory_id


def test_a_rejected_statement_returns_only_when_said_anew(service, owner, say):
    [decision] = service.observe("I like chess", grant=owner, at=day(1))
    service.reject_memory(decision.memory_id, grant=owner)
    assert say("I like chess") == say("I enjoy chess", at=day(2)) == ["reject"]
    assert say("I really do like chess") == ["accept"]


@pytest.mark.parametrize("message", ["I am 300 years old", "My birthday is 31 February"])
def test_an_implausible_value_is_refused_with_a_reason(service, owner, record, message):
    [decision] = service.observe(message, grant=owner)
    assert (decision.action, record()) == ("reject", {})
    assert decision.reason
    with pytest.raises(InvalidInput):
        service.add_memory(message, "fact", grant=owner)


def test_a_property_of_your_own(service, say, record):
    house = Property(
        name="house",
        kind="time_varying",
        wording="Is in {value} House",
        patterns=[r"i(?:'m| am) in (?P<value>\w+) house"],
    )
    service.properties.register(house)
    assert say("I'm in Oak house", "I am in Elm house") == ["accept", "supersede"]
    assert record() == {"Is in Oak House": "superseded", "Is in Elm House": "active"}
    with pytest.raises(InvalidInput, match="group"):
        house.replace(patterns=["no value here"])


def test_a_long_message_is_stored_whole_and_once(service, say, record):
    things = ["chess", "rugby", "pizza", "anime", "hiking", "baking", "drawing", "tennis", "sushi"]
    message = " ".join(f"I like {thing}." for thing in things)
    assert say(message, message_id="m1") == ["accept"] * 9
    assert say(message, message_id="m1") == ["unchanged"] * 9
    assert len(record()) == 9


def test_an_explanation_names_only_what_the_reader_may_see(service, owner, math, issue):
    service.add_memory("Lives in Leeds", "fact", grant=issue())
    [decision] = service.observe("I moved to York", grant=math)
    for_owner = service.explain(decision.memory_id)
    assert all(
        words in for_owner for words in ("You said this", '"I moved to York"', "Lives in Leeds", decision.reason)
    )
    assert "Leeds" not in service.explain(decision.memory_id, grant=issue(include_inferred=False))


def test_the_entity_graph_is_a_view_under_the_grant(service, owner, issue, say):
    say(
        "I have a dog named Max",
        "I have a dog named Rex",
        "My dog Max is 3 years old",
        "I live in Leeds",
        "I moved to York",
    )
    graph = service.get_entity_graph(grant=owner)
    assert {(edge.relation, edge.target) for edge in graph.relations} == {
        ("has_pet", "pet:max"),
        ("has_pet", "pet:rex"),
        ("lives_in", "place:york"),
    }
    assert {e.name: e.properties for e in graph.entities if e.kind == "pet"} == {
        "Max": {"kind": ["dog"], "age": ["3"]},
        "Rex": {"kind": ["dog"]},
    }
    assert [e.id for e in service.get_entity_graph(grant=issue(allowed_categories=["goal"])).entities] == ["learner"]


@pytest.mark.parametrize(
    ("later", "days"),
    [
        ("My quiz got moved to Friday", [6]),
        ("my quiz is on Friday actually", [6]),
        ("I have a quiz on Friday", [4, 6]),
        ("My test got moved to Friday", [4, 6]),
    ],
)
def test_a_moved_deadline_replaces_the_old_date(service, owner, later, days):
    service.observe("My quiz is tomorrow", grant=owner)
    service.observe(later, grant=owner)
    assert sorted(item.due.day for item in service.search_memories(grant=owner)) == days
