from datetime import timedelta

import pytest

from learner_memory.errors import AccessDenied, InvalidInput, NotFound
from learner_memory.service import PortableMemoryService
from learner_memory.store import ScopedStore


@pytest.fixture
def lesson(service, math, clock):
    def lesson(session, *texts, days_ago=0, grant=math, **options):
        at = clock() - timedelta(days=days_ago)
        turns = [
            {"id": f"{session}-{n}", "speaker": "tutor" if n % 2 else "learner", "text": text, "at": at.isoformat()}
            for n, text in enumerate(texts)
        ]
        return service.episodes.record(session_id=session, turns=turns, grant=grant, **options)

    return lesson


def sessions(episodes):
    return [episode.session_id for episode in episodes]


def test_one_message_makes_no_episode_unless_a_tool_was_called(service, math, lesson):
    assert lesson("s1", "hello") is None
    assert service.episodes.retrieve_temporal(time_range="1d", grant=math) == []
    turn = {"speaker": "tutor", "text": "x = 4", "tools": ["solve_problem"]}
    assert service.episodes.record("s2", [turn], grant=math).turn_count == 1


def test_a_session_grows_and_a_repeat_changes_nothing(service, math, lesson):
    first = lesson("s1", "How do I add fractions?", "Find a common denominator.", title="Adding")
    again = lesson("s1", "How do I add fractions?", "Find a common denominator.", "Like sixths?")
    assert (again.episode_id, again.title, again.turn_count) == (first.episode_id, "Adding", 3)
    assert all(words in again.summary for words in ("3 messages (fractions)", "How do I add fractions?"))
    whole = service.episodes.retrieve_sequential(episode_id=first.episode_id, grant=math)
    assert [turn.id for turn in whole.turns] == ["s1-0", "s1-1", "s1-2"]


def test_segments_split_at_a_long_pause_and_a_change_of_topic(service, math, clock):
    said = [
        (0, "learner", "help with fractions"),
        (1, "tutor", "Fractions are like decimals."),
        (29, "learner", "more fractions"),
        (59, "learner", "back again, fractions"),
        (60, "learner", "now angles in a triangle"),
        (61, "tutor", "They add up to 180."),
    ]
    turns = [{"id": str(m), "speaker": s, "text": text, "at": clock.now + timedelta(minutes=m)} for m, s, text in said]
    episode = service.episodes.record("s1", turns, grant=math)
    assert [(s.topic, s.turn_ids) for s in episode.segments] == [
        ("fractions", ("0", "1", "29")),
        ("fractions", ("59",)),
        ("geometry", ("60", "61")),
    ]
    assert episode.title == "Fractions and geometry"


def test_temporal_and_semantic_retrieval(service, math, lesson):
    lesson("old", "ratios confuse me", "Think of recipes.", days_ago=60)
    lesson("mid", "what are angles", "Amounts of turn.", days_ago=20, title="Protractor practice")
    lesson("new", "fractions please", "Sure.", days_ago=3)
    found = {
        span: sessions(service.episodes.retrieve_temporal(span, grant=math)) for span in ("1d", "7d", "30d", "90d")
    }
    assert found == {"1d": [], "7d": ["new"], "30d": ["new", "mid"], "90d": ["new", "mid", "old"]}
    for query, session in (("a recipe with ratios", "old"), ("protractor", "mid"), ("3 days ago", "new")):
        assert sessions(service.episodes.retrieve_semantic(query=query, grant=math))[0] == session
    [hit, *_] = service.episodes.search_turns("ratios", grant=math)
    assert (hit.id, hit.text) == ("old-0", "ratios confuse me")


def test_feedback_moves_contextual_retrieval(service, math, lesson):
    ids = {name: lesson(name, "ratios again", "Try a table.").episode_id for name in ("liked", "plain", "disliked")}
    lesson("stale", "ratios again", "Try a table.", days_ago=80)
    service.episodes.add_feedback(ids["liked"], thumbs="down", grant=math)
    service.episodes.add_feedback(ids["liked"], thumbs="up", grant=math)
    service.episodes.add_feedback(ids["liked"], rating=4, grant=math)
    service.episodes.add_feedback(ids["disliked"], rating=1, grant=math)
    found = {e.session_id: e for e in service.episodes.retrieve_contextual(current_task="ratios", grant=math)}
    assert list(found) == ["liked", "plain", "stale", "disliked"]
    assert found["liked"].feedback_score == 0.75
    moved = [found[name].score - found["plain"].score for name in ("liked", "disliked")]
    assert moved == pytest.approx([0.2, -0.3], abs=0.001)
    bare = service.episodes.retrieve_sequential(ids["liked"], include_feedback=False, grant=math)
    assert (bare.feedback, bare.feedback_score) == ((), None)


def test_canvases_by_type_action_and_time(service, math, lesson):
    lesson("old", "a", "b", days_ago=40, canvases=[{"canvas_type": "chart"}])
    new = lesson("new", "a", "b").episode_id
    chart = service.episodes.add_canvas(new, "chart", title="Fraction bars", grant=math)
    service.episodes.add_canvas(new, canvas_id=chart.canvas_id, action="close", grant=math)

    def by(**options):
        return sessions(service.episodes.retrieve_by_canvas_type(grant=math, **{"canvas_type": "chart", **options}))

    assert (by(), by(action="close"), by(time_range="30d"), by(canvas_type="sheet")) == (
        ["new", "old"],
        ["new"],
        ["new"],
        [],
    )
    assert [c.action for c in service.episodes.retrieve_sequential(new, grant=math).canvases] == ["present", "close"]
    assert service.episodes.retrieve_sequential(new, include_canvas=False, grant=math).canvases == ()
    assert 'did not work: "chart"' in ScopedStore(service, math).recall("hello")


def test_another_agent_needs_an_explicit_grant_and_hidden_episodes_have_no_effect(
    service, owner, writing, issue, lesson
):
    lesson("s1", "ratios in my essay", "Fine.", grant=writing)
    before = service.episodes.search_turns("ratios essay", grant=writing)
    theirs = lesson("s1", "ratios ratios", "More ratios.")
    assert service.episodes.search_turns("ratios essay", grant=writing) == before
    messages = set()
    for episode_id in (theirs.episode_id, "missing"):
        with pytest.raises(NotFound) as refusal:
            service.episodes.retrieve_sequential(episode_id, grant=writing)
        messages.add(str(refusal.value))
    assert len(messages) == 1
    reader = issue("teacher", episodes_of=["math_tutor"])
    assert [e.agent_id for e in service.episodes.retrieve_temporal(grant=reader)] == ["math_tutor"]
    assert len(service.episodes.retrieve_temporal(grant=owner)) == 2
    with pytest.raises(AccessDenied):
        service.episodes.add_feedback(theirs.episode_id, thumbs="up", grant=reader)
    assert [e.outcome for e in service.audit_log.query("alice", operation="retrieve_sequential")] == ["not_found"] * 2
    assert service.audit_log.query("alice", agent_id="teacher")[0].episode_ids == [theirs.episode_id]


def test_another_process_sees_new_turns_and_no_secret_is_kept(home):
    with PortableMemoryService.from_env() as one, PortableMemoryService.from_env() as other:
        owner = one.grants.owner("alice")
        assert other.episodes.search_turns("chess", grant=owner) == []
        turns = [{"speaker": "Ana", "text": f"chess game {n}, my password is hunter2"} for n in range(130)]
        one.episodes.record(
            "s1", turns, title="pw: hunter2", canvases=[{"canvas_type": "sheet", "content": "pw: hunter2"}], grant=owner
        )
        assert other.episodes.search_turns("game 129", grant=owner)[0].text.startswith("chess game 129")
        assert not any(b"hunter2" in path.read_bytes() for path in home.iterdir())


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda e, g, _: e.record("s", [{"speaker": "a", "text": "b"}, {"speaker": "a"}], grant=g), "Turn 2.*text"),
        (lambda e, g, _: e.record("s", [{"speaker": "a", "text": "b", "at": "soon"}] * 2, grant=g), "Turn 1.*at"),
        (lambda e, g, _: e.record("s", "hello", grant=g), "list"),
        (lambda e, g, _: e.retrieve_temporal("a week", grant=g), "7d"),
        (lambda e, g, _: e.retrieve_by_canvas_type("poster", grant=g), "chart"),
        (lambda e, g, _: e.search_turns("", grant=g), "query"),
        (lambda e, g, i: e.add_feedback(i, rating=6, grant=g), "rating"),
        (lambda e, g, i: e.add_feedback(i, grant=g), "thumbs"),
    ],
)
def test_bad_input_changes_nothing(service, math, lesson, attempt, cause):
    episode = lesson("s1", "a", "b")
    with pytest.raises(InvalidInput, match=cause):
        attempt(service.episodes, math, episode.episode_id)
    assert service.episodes.retrieve_temporal(grant=math) == [episode]


def test_the_block_keeps_to_its_budget_with_standing_needs_first():
    with PortableMemoryService.from_env({"STORAGE_BACKEND": "memory", "RECALL_TOKEN_BUDGET": "200"}) as service:
        owner = service.grants.owner("alice")
        service.add_memory("Use plain words", "preference", grant=owner)
        for n in range(30):
            service.add_memory(f"Measured angles in shape {n}", "fact", grant=owner)
        block = ScopedStore(service, owner).recall("what are angles?")
    assert all(words in block for words in ("[I]", "Use plain words", "Measured angles"))
    assert len(block) < 200 * 4
