"""What the rules store, what they leave alone, and that they can read their own wording back."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learner_memory._base.words import terms
from learner_memory._extraction.candidate import Candidate, Message
from learner_memory._extraction.on_device import DeviceReader
from learner_memory._extraction.rules import extract_by_rules, interpret
from learner_memory.errors import InvalidInput
from learner_memory.properties import Property, PropertyKind

AT = datetime(2026, 3, 3, 16, tzinfo=UTC)  # a Tuesday

SAID = {
    "my name is zoë and im 14": ["Name is Zoë", "Is 14 years old"],
    "Hi, I'm Łukasz": ["Name is Łukasz"],
    "My name is José García.": ["Name is José García"],
    "call me Sam": ["Likes to be called Sam"],
    "im fourteen and in year 9": ["Is 14 years old", "Is in year 9"],
    "im 14 i live in leeds": ["Is 14 years old", "Lives in Leeds"],
    "I'm in 8th grade": ["Is in grade 8"],
    "i go to oakfield academy": ["Goes to Oakfield Academy"],
    "I live in SF": ["Lives in San Francisco"],
    "I don't live in Leeds any more": ["Does not live in Leeds"],
    "I'm from São Paulo but I live in the UK": ["Is from São Paulo", "Lives in the United Kingdom"],
    "I work at Google in San Francisco": ["Works at Google", "Lives in San Francisco"],
    "I just moved to New York for my new job at Meta": ["Lives in New York", "Works at Meta"],
    "My birthday is July 15th": ["Birthday is 15 July"],
    "i speak polish and english": ["Speaks Polish", "Speaks English"],
    "I have dyslexia": ["Has dyslexia"],
    "My dog's name is Max": ["Has a dog named Max"],
    "i have two dogs called max and bella": ["Has a dog named Max", "Has a dog named Bella"],
    "I have a cat. Her name is Luna": ["Has a cat named Luna"],
    "my dog Max is 3": ["Has a dog named Max", "Dog Max is 3 years old"],
    "my mum is called Ana": ["Has a mum named Ana"],
    "ive got a little brother and 2 sisters": ["Has a little brother", "Has 2 sisters"],
    "I study with Maya": ["Studies with Maya"],
    "my maths teacher is Mr. Okafor": ["Has a maths teacher named Mr Okafor"],
    "I like chess and swimming": ["Likes chess", "Likes swimming"],
    "i love fish and chips": ["Likes fish and chips"],
    "i like art but hate running": ["Likes art", "Dislikes running"],
    "I love spicy food actually": ["Likes spicy food"],
    "hi im Zoë": ["Name is Zoë"],
    "im 14 n in year 9": ["Is 14 years old", "Is in year 9"],
    "i suck at fractions lol": ["Struggles with fractions"],
    "i dont get ratios": ["Struggles with ratios"],
    "i only have 20 mins a day": ["Only has 20 mins a day"],
    "we dont have wifi at home": ["Does not have wifi at home"],
    "i dont have a laptop or a printer": ["Does not have a laptop", "Does not have a printer"],
    "me and Priya study together": ["Studies with Priya"],
    "Łucja and I revise together": ["Studies with Łucja"],
    "me and priya dont study together anymore": ["Does not study with Priya"],
    "my essay is due friday": ["Has an essay due on 6 March 2026"],
    "i learn better with pictures": ["Learns best with pictures"],
    "i'm not good at spelling but i'm great at algebra": ["Struggles with spelling", "Is good at algebra"],
    "im Søren n im 12 n i luv art": ["Name is Søren", "Is 12 years old", "Likes art"],
    "im in yr 8 my name is Nguyễn": ["Is in year 8", "Name is Nguyễn"],
    "i dont like maths n i hate essays": ["Dislikes maths", "Dislikes essays"],
    "fractions r hard": ["Struggles with fractions"],
    "i loooove netball": ["Likes netball"],
    "i don t like poems": ["Dislikes poems"],
    "i have a pet newt": ["Has a pet newt"],
    "i wish i had a dog but i have a cat": ["Has a cat"],
    "I like maths when it's easy": ["Likes maths when it is easy"],
    'my favourite book is "Holes"': ["Favourite book is Holes"],
    "i play the violin": ["Plays the violin"],
    "i dont play netball anymore": ["Does not play netball any more"],
    "short hints help me": ["Learns best with short hints"],
    "timers don't help me any more": ["Does not learn well with timers"],
    "use plain words": ["Prefers plain words"],
    "please keep it short": ["Prefers short answers"],
    "i learn better when i see an example first": ["Learns best when they see an example first"],
    "fractions are hard for me": ["Struggles with fractions"],
    "Decimals are easy": ["Finds decimals easy"],
    "im not very good at spelling": ["Struggles with spelling"],
    "I'm good at algebra but bad at geometry": ["Is good at algebra", "Struggles with geometry"],
    "i got 12 but i hate fractions": ["Dislikes fractions"],
    "I want to get better at fractions": ["Wants to get better at fractions"],
    "i wanna be a vet when i grow up": ["Wants to be a vet"],
    "my goal is to pass algebra by June 5": ["Wants to pass algebra by 5 June 2026"],
    "my quiz is tomorrow on percentages": ["Has a quiz on percentages on 4 March 2026"],
    "my match is tomorrow on the field": ["Has a match on 4 March 2026"],
    "my quiz is tomorrow": ["Has a quiz on 4 March 2026"],
    "i have an algebra test on friday, can you help?": ["Has an algebra test on 6 March 2026"],
    "my essay is due next week": ["Has an essay due in the week of 9 March 2026"],
    "I only have 20 minutes a day": ["Only has 20 minutes a day"],
    "can you help me i struggle with ratios": ["Struggles with ratios"],
    "I have a maths test tomorrow and an essay due friday": [
        "Has a maths test on 4 March 2026",
        "Has an essay due on 6 March 2026",
    ],
    "I like maths but only when it's easy": ["Likes maths but only when it is easy"],
    "I study after dinner": ["Studies after dinner"],
    "im busy on tuesdays": ["Is busy on tuesdays"],
    "i dont have a calculator": ["Does not have a calculator"],
}
NOT_MEMORIES = [
    *("ok", "12?", "idk", "brb", "I'm tired", "I'm confused", "im stuck", "I'm Done", "I like it", "I like that one"),
    *("I want to try again", "I need to add 3", "I have a question", "i got 7", "give me a hint", "this is hard"),
    *("that helps", "I don't get it", "I like your idea", "i am 100% sure", "I read the question", "call me later"),
    "My story starts: 'I am a pilot and I hate mornings.'",
    "The question says I have 4 cats.",
    "I have 3 dogs and 2 cats. How many pets do I have?",
    "I am 12 years old. My brother is twice my age. How old is he?",
    "if I had a dog I would call it Max",
    "pretend I live in Paris. I love cheese.",
    "do I like fractions?",
    "do you think i like algebra",
    "my friend said I hate maths",
    "I don't think I like algebra",
    "my brother likes chess jk",
    "I love homework. just kidding",
    "I used to like chess",
    "Tom likes chess",
    "I'm eating pizza",
    *("mine is green", "mine is 12", "i love it"),
    *("brilliant! i love it", "i think n is 4", "i multiply both sides"),
    *("i add fractions first", "i am watching tv", "i just got back from swimming"),
    *("i went fishing yesterday", "i would rather do the next one", "when i read the question i got confused"),
    *("i did the questions. i hate them", "me and him study together", "i dont think i like algebra"),
    *("i lost my bike", "i am a bit slower", "that sucks"),
    *("i wish i had a dog", "got an answer", "i flip fractions first"),
    *("have a look", "i am not sure that i like art", "i need two minutes"),
    *("i plug numbers in", "i am a goner", "i combine like terms"),
    *("i have a cold. i hate it", "chess is fun but not for me", "i try to draw a diagram"),
]


def found(message: str) -> list[Candidate]:
    return DeviceReader(None).read(Message(message, AT)).candidates


def slot(candidate: Candidate | None) -> tuple[object, ...]:
    assert candidate is not None
    return candidate.entity, candidate.property, terms(candidate.value or ""), candidate.negated, candidate.due


@pytest.mark.parametrize("message", SAID)
def test_what_is_said_is_stored_and_reads_back(message: str) -> None:
    assert [one.content for one in found(message)] == SAID[message]
    for one in found(message):
        assert one.quote and one.quote in message
        assert slot(interpret(one.content, AT)) == slot(one)


@pytest.mark.parametrize("message", NOT_MEMORIES)
def test_not_a_memory(message: str) -> None:
    assert found(message) == []


@pytest.mark.parametrize(
    ("first", "second", "opposed"),
    [
        ("short hints help me", "I like my hints brief", False),
        ("I live in SF", "i live in san francisco", False),
        ("my birthday is 15/07", "My birthday is the fifteenth of July", False),
        ("I have a quiz on algebra tomorrow", "my algebra quiz is on wednesday", False),
        ("I hate spicy food", "I love spicy food actually", True),
        ("timers help me", "timers don't help me any more", True),
        ("I struggle with fractions", "fractions are easy now", True),
    ],
)
def test_paraphrases_share_a_value(first: str, second: str, opposed: bool) -> None:
    [one], [other] = found(first), found(second)
    assert slot(one)[:3] == slot(other)[:3]
    assert (one.negated != other.negated) == opposed


def test_only_a_naming_frame_is_sole() -> None:
    [named], [had] = found("my dog's name is Max"), found("I have a dog named Max")
    assert (named.entity, named.value, named.sole, had.sole) == ("pet:Max", "dog", True, False)


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("I like examples in algebra", "algebra"),
        ("I like writing", "writing"),
        ("writing things down helps me", "general"),
        ("I love science fiction", "general"),
        ("I'm bad at French grammar", "french"),
        ("I want to pass history", "history"),
    ],
)
def test_subject(message: str, subject: str) -> None:
    assert [one.subject for one in found(message)] == [subject]


@pytest.mark.parametrize(
    "message", ["I struggle with fractions and spelling", "spelling and fractions are hard for me"]
)
def test_a_quote_does_not_leak_another_subject(message: str) -> None:
    quotes = {one.subject: one.quote for one in found(message)}
    assert "spelling" not in quotes["fractions"]
    assert "fractions" not in quotes["spelling"]


@pytest.mark.parametrize("message", ["I'm 300 years old", "my birthday is 31 February", "my birthday is 03/04"])
def test_a_doubtful_value_is_dropped_with_a_reason(message: str) -> None:
    extraction = extract_by_rules(Message(message, AT))
    assert not extraction.candidates
    assert len(extraction.dropped) == 1


def test_dates_follow_the_learners_time_zone() -> None:
    late = datetime(2026, 3, 3, 23, tzinfo=timezone(timedelta(hours=-8)))
    assert extract_by_rules(Message("my quiz is tomorrow", late)).candidates[0].due == date(2026, 3, 4)


def test_a_users_property_comes_first() -> None:
    pattern = r"i play the (?P<value>\w+)"
    extra = [Property(name="instrument", kind=PropertyKind.STABLE, wording="Plays the {value}", patterns=(pattern,))]
    [one] = extract_by_rules(Message("I play the oboe", AT, properties=extra)).candidates
    assert (one.content, one.property, one.value) == ("Plays the oboe", "instrument", "oboe")
    assert slot(interpret(one.content, AT, extra)) == slot(one)


@pytest.mark.parametrize(
    ("statement", "property", "value"),
    [
        ("The learner lives in SF", "city", "San Francisco"),
        ("I live in Leeds", "city", "Leeds"),
        ("Birthday is July 15", "birthday", "--07-15"),
        ("Likes diagrams", "learning_style", "diagrams"),
        ("Likes topic 17", "likes", "topic 17"),
        ("Struggles with word problems", "skill", "word problems"),
    ],
)
def test_interpret(statement: str, property: str, value: str) -> None:
    read = interpret(statement, AT)
    assert read is not None
    assert (read.property, read.value) == (property, value)


@pytest.mark.parametrize(
    "statement",
    [
        *("Can solve word problems, but needs time", "Likes chess and swimming", "Lives in Leeds during term time"),
        *("Sometimes struggles with fractions", "Likes chess because it is quiet", "Rushes through problems", ""),
    ],
)
def test_interpret_loses_no_qualifier(statement: str) -> None:
    assert interpret(statement, AT) is None


def test_interpret_refuses_an_implausible_value() -> None:
    with pytest.raises(InvalidInput):
        interpret("Is 300 years old", AT)


_WORDS = sorted({word for message in (*SAID, *NOT_MEMORIES) for word in message.split()})


@given(st.one_of(st.text(), st.lists(st.sampled_from(_WORDS), max_size=14).map(" ".join)))
def test_any_text_gives_exact_quotes(message: str) -> None:
    assert all(one.quote and one.quote in message for one in found(message))
