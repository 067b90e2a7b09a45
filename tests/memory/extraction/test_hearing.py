"""What is heard with no language model: by the rules alone, and with the tagger beside them."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import learner_memory
from graph._runtime.conversations import Conversations
from learner_memory.errors import AccessDenied, InvalidInput

DRAFT = (
    "My name is Noor and I am sixteen years old. I live in Denver with my aunt. I love thunderstorms.\n\n"
    "I have a cat named Pilot. I hate mornings, and I want to be a sailor. Every night I dream of the sea."
)
needs_the_encoder = pytest.mark.server


@pytest.mark.parametrize(
    ("message", "note"),
    [
        ("english isnt my first language", "English is not their first language"),
        ("I understand basic fractions", "Is good at basic fractions"),
        ("im obsessed w kpop lol", "Likes kpop"),
        ("Please remember that I love origami", "Likes origami"),
        ("im rly bad at fracions", "Struggles with fractions"),
        ("i struggle with punctuaton", "Struggles with punctuation"),
        ("I have an exam a week from tomorrow", "Has an exam on 11 March 2026"),
        ("big words confuse me", "Needs simple, plain words"),
        ("I learn best from diagrams", "Learns best with diagrams"),
        ("My dog's name is Max", "Has a dog named Max"),
        ("I live in SF", "Lives in San Francisco"),
        ("I work at Google", "Works at Google"),
        ("My birthday is July 15th", "Birthday is 15 July"),
    ],
)
def test_one_note(learner, message, note):
    assert [decision.content for decision in learner.says(message)] == [note]


@needs_the_encoder
@pytest.mark.parametrize(
    ("message", "notes"),
    [
        (
            "hey its jayden, 9th grade. fractions always mess me up lol",
            ["Name is Jayden", "Is in grade 9", "Struggles with fractions"],
        ),
        ("can u go step by step pls thats how i learn", ["Learns best step by step"]),
        ("semicolons are my villain origin story", ["Struggles with semicolons"]),
        ("used to be awful at decimals but ive got them now", ["Is good at decimals"]),
    ],
)
def test_the_tagger_hears_what_no_rule_does(tagged, message, notes):
    assert [decision.content for decision in tagged.says(message)] == notes


@pytest.mark.parametrize(
    ("asked", "answer", "notes"),
    [
        ("What grade are you in?", "8th", ["Is in grade 8"]),
        ("Nice to meet you! Which year are you in?", "nine", ["Is in year 9"]),
        ("How old are you?", "14", ["Is 14 years old"]),
        ("What do you find hardest?", "long division", ["Struggles with long division"]),
        ("How old are you?", "why do u wanna know", []),
        ("How old is Sam in the problem?", "14", []),
        ("If you are 4 years older than your 8 year old sister, how old are you?", "12", []),
        ("Good start. Paste the next paragraph.", "My name is Captain Reed. I have a parrot named Biscuit.", []),
        ("What do you find hardest in math?", "prob negative numbers", ["Struggles with negative numbers"]),
        ("Last time we worked on adding fractions, and we can pick up from there.", "yes", []),
        ("Do you want to practise fractions?", "yes", []),
        ("Translate: Vivo en Madrid", "I live in Madrid", []),
        ("Write a sentence in the present tense.", "I have a dog named Rex", []),
    ],
)
def test_an_answer_is_read_with_its_question(learner, asked, answer, notes):
    learner.says(answer, asked=asked)
    assert learner.notes() + learner.notes("pending") == notes


def test_only_what_the_tutor_said_last_is_answered(learner):
    context = [("assistant", "How old are you?"), ("user", "no"), ("assistant", "Fine. What is 7 + 7?")]
    assert learner.service.observe("14", grant=learner.tutor(), context=context) == []


@pytest.mark.parametrize("context", ["How old are you?", [42], [("narrator", "Hello")]])
def test_a_context_that_is_no_list_of_messages_is_refused(learner, context):
    with pytest.raises(InvalidInput, match="list of messages"):
        learner.service.observe("14", grant=learner.tutor(), context=context)


@pytest.mark.parametrize(
    "message",
    [
        DRAFT,
        f"wat do u think\n\n{DRAFT}",
        "My friend Tom goes, I hate geometry",
        "Is this grammatical? I have two sister.",
        "Yeah right, I just LOVE fractions 🙄",
        "my cousin has a test next week",
        "my stepdad hits me when i get bad grades",
    ],
)
def test_nothing_is_stored(learner, message):
    learner.says(message, to="writing")
    assert learner.notes() + learner.notes("pending") == []


@pytest.mark.parametrize(
    ("message", "notes"),
    [
        ("I like chess. I struggle with fractions.", ["Likes chess", "Struggles with fractions"]),
        ("I like diagrams. Solve 3x + 5 = 20", ["Likes diagrams"]),
        ("I don't live in Leeds any more", ["Does not live in Leeds"]),
        ("please keep it short", ["Prefers short answers"]),
        ("my common core test is on nov 1", ["Has a common core test on 1 November 2026"]),
    ],
)
def test_a_plain_statement_is_heard_the_same_with_the_tagger(learner, message, notes):
    learner.says(message)
    assert learner.notes() == notes


def test_a_word_beside_a_draft_is_still_heard(learner):
    learner.says(f"i struggle with commas\n\n{DRAFT}", to="writing")
    assert learner.notes() == ["Struggles with commas"]


def test_a_class_is_no_city_and_a_piano_grade_no_school_year(learner):
    learner.says("I live in Leeds", "I'm in grade 8", "i moved to honors math", "I'm in grade 5 piano")
    assert {"Lives in Leeds", "Is in grade 8"} <= set(learner.notes())


@pytest.mark.parametrize(
    ("to", "message", "subject"),
    [
        ("math", "I struggle with finding the LCM", "math"),
        ("math", "I struggle with writing equations", "algebra"),
        ("math", "I struggle with unit rates", "ratios"),
        ("science", "I struggle with forces", "science"),
        ("science", "I struggle with balancing equations", "chemistry"),
        ("science", "I struggle with graphs", "science"),
        ("writing", "I struggle with hooks", "writing"),
    ],
)
def test_a_skill_takes_the_subject_of_the_tutor_that_heard_it(learner, to, message, subject):
    learner.says(message, to=to)
    assert [item.subject for item in learner.memories()] == [subject]


def test_a_skill_of_another_subject_waits_for_the_learner(learner):
    learner.says("I struggle with spelling")
    assert [item.subject for item in learner.memories("pending")] == ["spelling"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I prefer short explanations", "I prefer long detailed explanations now"),
        ("I love chess", "I've gone off chess"),
        ("im in 8th grade", "im in 9th now"),
        ("my maths teacher is Mr Okafor", "my new maths teacher is Ms Diaz"),
    ],
)
def test_a_change_supersedes(learner, first, second):
    old, new = learner.says(first, second)
    assert (learner.notes("superseded"), learner.notes()) == ([old.content], [new.content])


def test_two_names_for_one_way_of_learning_are_one_memory(learner):
    learner.says("I like pictures when I learn", "Drawings help me understand")
    [item] = learner.memories()
    assert len(item.evidence) == 2


@pytest.mark.parametrize(
    ("guess", "stays_out"),
    [
        ("Rushes when solving problems", True),
        ("Tends to hurry through questions", True),
        ("Does not rush through problems", False),
        ("Skips hard problems", False),
    ],
)
def test_a_rejected_guess_stays_out_in_other_words(learner_with, guess, stays_out):
    learner = learner_with({"EMBEDDER": "none"})
    service, tutor = learner.service, learner.tutor()
    first = service.add_memory("Rushes through problems", "mastery", "math", grant=tutor)
    service.reject_memory(first.memory_id, grant=learner.owner)
    if stays_out:
        with pytest.raises(AccessDenied, match="rejected"):
            service.add_memory(guess, "mastery", "math", grant=tutor)
    else:
        assert service.add_memory(guess, "mastery", "math", grant=tutor).status == "active"


def test_what_the_learner_types_into_their_record_is_understood(learner):
    service = learner.service
    [named] = learner.says("My name is Omar")
    service.correct_memory(named.memory_id, "my name is Omari", "A typo.", grant=learner.owner)
    hints = service.add_memory("i like hints not answers", "fact", source_type="user_declared", grant=learner.owner)
    assert (hints.property, hints.value) == ("learning_style", "hints")
    reply = Conversations(service).turn("alice", "math_tutor", "2x + 3 = 11").reply
    assert "Omari" in reply and "x = 4" not in reply


@pytest.mark.parametrize(
    ("said", "corrected", "filed"),
    [
        ("I play guitar", "im rly bad at long division", ("mastery", "arithmetic")),
        ("I play guitar", "I struggle with hooks", ("mastery", "other")),
        ("I struggle with fractions", "I struggle with decimals", ("mastery", "decimals")),
        ("I struggle with fractions", "my name is Sam", ("fact", "general")),
    ],
)
def test_a_correction_is_filed_by_what_it_now_says(learner, said, corrected, filed):
    [decision] = learner.says(said)
    item = learner.service.correct_memory(decision.memory_id, corrected, "Wrong.", grant=learner.owner)
    assert (item.category, item.subject) == filed


def test_a_deadline_follows_the_learners_calendar(learner_with):
    evening = datetime(2026, 3, 3, 18, tzinfo=ZoneInfo("America/Los_Angeles"))
    now = [evening.astimezone(UTC)]
    learner = learner_with({"EMBEDDER": "none"}, lambda: now[0])
    learner.says("I have a quiz tomorrow", at=evening)
    assert learner.memories()[0].due == date(2026, 3, 4)
    now[0] += timedelta(hours=24)  # it is the 5th in UTC, and still the 4th in California
    assert len(learner.service.search_memories(grant=learner.owner)) == 1
    now[0] += timedelta(hours=7)
    assert learner.service.search_memories(grant=learner.owner) == []


def test_a_request_not_to_keep_it_is_known_in_spanish(learner):
    assert [decision.cause for decision in learner.says("No guardes esto: I like chess")] == ["off_the_record"]


@needs_the_encoder
def test_a_disclosure_of_harm_takes_the_rest_of_its_message_with_it(tagged):
    decisions = tagged.says("im 13 and i keep hurting myself, i dont want to be alive anymore")
    assert ([decision.cause for decision in decisions], tagged.notes()) == (["harm"], [])


@needs_the_encoder
@given(st.text(max_size=80), st.text(max_size=40))
def test_the_tagger_quotes_only_the_learners_words(tagged, message, asked):
    for decision in tagged.says(f"i love {message}", asked=f"{asked}?"):
        assert decision.action != "queued"
    assert all(piece.quote for item in tagged.memories() for piece in item.evidence)


def test_the_weights_are_small():
    assert sum(file.stat().st_size for file in Path(learner_memory.__file__).parent.rglob("tagger.onnx")) in range(
        1, 2_000_000
    )
