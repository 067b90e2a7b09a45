"""Episodes as the tutors record and use them."""

import uuid
from datetime import UTC, datetime, timedelta

from graph.agents.math_tutor import build_math_tutor
from graph.agents.writing_coach import build_writing_coach
from learner_memory.service import PortableMemoryService
from tests.support.lessons import Lesson, message, remember
from tests.support.scripted import ScriptedModel


def talk(service, *texts, model=None, build=build_math_tutor):
    """One new thread. Returns the last reply."""
    graph, config = Lesson(service, model, build).graph, {"configurable": {"thread_id": str(uuid.uuid4())}}
    return [graph.invoke(message(text), config, context={"learner_id": "alice"}) for text in texts][-1]["messages"][
        -1
    ].text


def prompt(service, text="hello", build=build_math_tutor):
    model = ScriptedModel()
    talk(service, text, model=model, build=build)
    return model.prompts[0][0].text


def test_a_lesson_is_recorded_and_the_next_one_picks_up(service):
    talk(service, "solve 3x + 5 = 20", "is 1/2 + 1/3 = 2/5?")
    owner = service.grants.owner("alice")
    [episode] = service.episodes.retrieve_temporal(grant=owner)
    assert (episode.agent_id, episode.turn_count, episode.title) == ("math_tutor", 4, "Linear equations and fractions")
    assert [(c.canvas_type, c.action) for c in episode.canvases] == [("worked_example", "present"), ("sheet", "submit")]
    assert "3x" not in prompt(service, build=build_writing_coach)
    assert "Last time we worked on 1/2 + 1/3" in talk(service, "hi")


def test_what_did_we_do_last_week():
    now = [datetime(2026, 3, 4, 12, tzinfo=UTC)]
    service = PortableMemoryService(clock=lambda: now[0])
    assert "no lesson like that" in talk(service, "what did we do last week?")
    talk(service, "solve 3x = 12")
    now[0] += timedelta(days=7)
    talk(service, "what is 1/2 + 1/3")
    reply = talk(service, "what did we do last week?")
    assert ("3x = 12" in reply, "1/2" in reply) == (True, False)


def test_what_was_rated_down_gives_way(service):
    assert "Answer: x = 4" in talk(service, "solve 3x = 12")
    talk(service, "solve 2x = 10", "that was confusing")
    reply = talk(service, "solve 3x = 12")
    assert ("Hint" in reply, "Answer" in reply) == (True, False)


def test_a_transcript_gives_away_nothing_that_the_record_hides(service):
    owner = service.grants.owner("alice")
    guess = remember(service, "Collects zeppelins", source="model_inferred")
    talk(service, "solve 3x = 12", "I have dyslexia", "I like quokkas", "what do you know about me?")
    tutor = service.grants.list("alice")[0]

    def finds(word, grant=tutor):
        return any(word in hit.text for hit in service.episodes.search_turns(word, grant=grant))

    assert (finds("dyslexia"), finds("dyslexia", owner), finds("quokkas"), finds("zeppelins")) == (
        False,
        True,
        True,
        True,
    )
    for memory_id in (guess.memory_id, service.search_memories("quokkas", grant=owner)[0].memory_id):
        service.reject_memory(memory_id, grant=owner)
    assert not any(finds(word) or word in prompt(service) for word in ("dyslexia", "quokkas", "zeppelins"))


def test_a_long_thread_is_compacted_into_a_summary(service):
    model = ScriptedModel()
    lesson = Lesson(service, model)
    lesson.turn("The worksheet on volcano gradients comes from Mr Okafor")
    for n in range(70):
        lesson.turn(f"Step {n}: " + "and then carry the digit " * 20)
    sizes = [sum(len(m.text) for m in request) for request in model.prompts]
    assert max(sizes[45:]) < 1.2 * max(sizes[:45])
    assert "volcano gradients" in model.prompts[-1][0].text
    assert model.prompts[-1][1].type == "human"
    assert service.episodes.retrieve_temporal(grant=service.grants.owner("alice"))[0].turn_count == 142
