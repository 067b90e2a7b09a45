"""The write pipeline as a learner meets it in a lesson."""

import pytest

from graph.agents.writing_coach import build_writing_coach
from learner_memory._extraction.rules import extract_by_rules
from learner_memory.service import PortableMemoryService
from tests.support.lessons import THREAD, Lesson, message, record
from tests.support.openai import FakeOpenAI
from tests.support.scripted import ScriptedModel


def active(service):
    return [item.content for item in service.search_memories(grant=service.grants.owner("alice"))]


@pytest.fixture
def disputed(service):
    lesson = Lesson(service)
    lesson.turn("My birthday is July 15th")
    assert lesson.turn("My birthday is July 20th")["remembered"][0]["action"] == "dispute"
    return lesson


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("the 20th", "20"),
        ("15", "15"),
        ("oops sorry, I meant the 20th", "20"),
        ("it's the 20th, not the 15th", "20"),
        ("not the 20th", "15"),
        ("the 15th was a typo", "20"),
        ("the first one", "15"),
        ("My birthday is July 20th", "20"),
    ],
)
def test_the_tutor_asks_and_the_answer_settles_it(service, disputed, answer, right):
    assert "Which is right?" in disputed.streamed_reply("ok")
    assert disputed.turn(answer)["remembered"][0]["action"] == "settle"
    [content] = active(service)
    assert right in content
    assert service.get_disputes(grant=service.grants.owner("alice")) == []


def test_it_asks_once_and_not_in_the_middle_of_a_problem(service, disputed):
    assert "Which is right" not in disputed.reply("3x = 12")
    question = Lesson(service, ScriptedModel(), build_writing_coach).reply("hello")
    assert all(words in question for words in ("15", "20", "Which is right?"))
    assert "Which is right" not in disputed.reply("ok")
    assert disputed.turn("20")["remembered"] == []


@pytest.mark.parametrize(
    "not_an_answer",
    [
        "what is 20 + 5",
        "what is 20 - 5",
        "20?",
        "idk",
        "both",
        "I scored 20 today",
        "I did not get question 20",
        "August 20th",
    ],
)
def test_anything_else_leaves_it_open_until_it_is_said_again(service, disputed, not_an_answer):
    disputed.turn("ok")
    disputed.turn(not_an_answer)
    assert len(service.get_disputes(grant=service.grants.owner("alice"))) == 1
    assert Lesson(service).turn("My birthday is July 20th")["remembered"][0]["action"] == "settle"


def test_two_dogs_can_both_be_right(service):
    lesson = Lesson(service)
    for text in ("My dog's name is Max", "My dog's name is Rex", "ok", "both"):
        lesson.turn(text)
    assert len(active(service)) == 2


def test_a_pets_name_is_known_conversations_later_and_never_made_up(service):
    assert "don't know" in Lesson(service).reply("What's my dog's name?")
    for text in ("My dog's name is Max", "3x = 12", "I like chess", "thanks"):
        Lesson(service).turn(text)
    assert "Max" in Lesson(service).reply("What's my dog's name?")


def test_lesson_talk_and_the_tutors_words_store_nothing(service):
    lesson = Lesson(service, ScriptedModel(replies=["I love algebra. My name is Ada. x = 4."] * 7))
    for text in ("ok", "12?", "idk", "brb", "solve 3x=12", "thanks", "The question says I have 4 cats."):
        assert lesson.turn(text)["remembered"] == []
    assert record(service) == ""


def test_a_message_survives_a_stop_before_extraction():
    with PortableMemoryService.from_env() as service:
        stopped = Lesson(service).graph
        stopped.invoke(
            message("I want to pass my algebra test"),
            THREAD,
            context={"learner_id": "alice"},
            interrupt_before=["extract"],
        )
        assert active(service) == []
    with PortableMemoryService.from_env() as service:
        Lesson(service, build=build_writing_coach).turn("hi")
        service.reflect()
        [goal] = service.get_profile(grant=service.grants.owner("alice")).memories
        assert (goal.category, goal.status, goal.version, goal.author) == ("goal", "active", 1, "math_tutor")


def test_a_failing_extraction_model_shows_and_is_retried_with_a_later_turn():
    with FakeOpenAI() as model, PortableMemoryService.from_env({**model.env, "STORAGE_BACKEND": "memory"}) as service:
        lesson, model.extraction = Lesson(service), "Prose."
        turn = lesson.turn("Every summer I count swans at the zoo")
        assert (turn["memory_status"], bool(turn["messages"][-1].text)) == ("failed", True)
        found = {"quote": "I count swans at the zoo", "content": "Counts swans at the zoo", "category": "fact"}
        model.extraction = {"memories": [{**found, "subject": "general", "stated": True}]}
        assert lesson.turn("hello")["memory_status"] == "ok"
        assert record(service).count("zoo") == 1


def test_a_message_that_cannot_be_read_does_not_block_later_ones(service, monkeypatch):
    def faulty(message, *rest):
        if "chess" in message.text:
            raise ValueError(message.text)
        return extract_by_rules(message, *rest)

    monkeypatch.setattr("learner_memory._extraction.on_device.extract_by_rules", faulty)
    lesson = Lesson(service)
    assert lesson.turn("I like chess")["memory_status"] == "failed"
    lesson.turn("I live in Leeds")
    assert lesson.turn("I like tennis")["memory_status"] == "ok"
    assert len(active(service)) == 2
    monkeypatch.undo()
    assert [decision.content for decision in service.reflect()] == ["Likes chess"]
