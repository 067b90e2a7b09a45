import pytest

from graph._math.solver import Task, explain_topic, find_answer, find_task, read_answer, solve


@pytest.mark.parametrize(
    ("message", "problem", "answer"),
    [
        ("can you solve 3x + 5 = 20?", "3x + 5 = 20", None),
        ("whats 1/2+1/3", "1/2+1/3", None),
        ("is 7x8=54?", "7x8", "54"),
        ("I got x = 4 for 3x=12, right?", "3x=12", "x = 4"),
        ("1/2+1/3=2/5", "1/2+1/3", "2/5"),
        ("I'm 14, what is 20% of 50?", "20% of 50", None),
        ("what is 9-5", "9-5", None),
        ("simplify 6/8", "6/8", None),
        ("I got 54 for 7 x 8", "7 x 8", "54"),
        ("is 7 times 8 54", "7 times 8", "54"),
        ("solve for x: 2(x+1) = 8", "2(x+1) = 8", None),
        ("3x=12 x=4", "3x=12", "x=4"),
        ("12 divided by 4 is 3", "12 divided by 4", "3"),
        ("what's 1 1/2 + 2 = ?", "1 1/2 + 2", None),
        ("solve x^2=4", "x^2=4", None),
        ("x+1=x has no solution", "x+1=x", "no solution"),
        ("what is sqrt(16)+2", "sqrt(16)+2", None),
    ],
)
def test_tasks(message: str, problem: str, answer: str | None) -> None:
    assert find_task(message) == Task(problem, answer)


@pytest.mark.parametrize(
    "message",
    [
        "I'm 14",
        "my quiz is on 2026-03-04",
        "my test is on 3/4",
        "I study 5-6 hours",
        "I am in grade 8",
        "call 555-123-4567",
        "(555) 123-4567",
        "555-1234",
        "+1 555 123 4567",
        "x = 4",
        "3/4",
        "is it 3/4?",
        "I got 7/10 on my quiz",
        "I practise 3 times a week",
        "I got an A+",
        "page 2 of 5",
        "I'm 14 - I like maths",
        "I do it 2-3 times a week",
        "I tried 3 times - 2 were wrong",
        "what's half of 10 + 2",
        "class is 9:30-10:15",
    ],
)
def test_talk_is_not_a_task(message: str) -> None:
    assert find_task(message) is None


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("4", "4"),
        ("12?", "12"),
        ("x=4", "x=4"),
        ("is it 3/4?", "3/4"),
        ("i think 1 1/2", "1 1/2"),
        ("-.5", "-.5"),
        ("x is 4, right?", "x = 4"),
        ("no solution", "no solution"),
        ("I'm 14", None),
        ("2+2", None),
        ("4 hours", None),
        ("grade 8", None),
    ],
)
def test_lone_answers(message: str, answer: str | None) -> None:
    assert find_answer(message) == answer


@pytest.mark.parametrize(
    "name",
    [
        "word problems",
        "dividing fractions",
        "multiplying fractions",
        "adding and subtracting fractions",
        "percentages",
        "decimals",
        "fractions",
        "ratios",
        "order of operations",
        "exponents",
        "negative numbers",
        "angles",
        "perimeter",
        "area",
        "equations",
    ],
)
def test_every_topic_has_a_solvable_example(name: str) -> None:
    topic = explain_topic(f"can you explain {name}?")
    assert topic is not None
    assert topic.name == name
    assert solve(topic.example).steps


def test_a_passing_mention_is_not_a_question() -> None:
    assert explain_topic("I have a quiz on fractions on Friday") is None


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("seven", "7"),
        ("is it twenty-one?", "21"),
        ("three quarters", "3/4"),
        ("a half", "1/2"),
        ("one and a half", "1 1/2"),
        ("1 and 1/2", "1 1/2"),
        ("3 out of 4", "3/4"),
        ("3/4ths", "3/4"),
        ("neg 3", "-3"),
        ("0,75", "0.75"),
        ("1,000", "1,000"),
        ("7$", "$7"),
        ("i got 4 😭", "4"),
        ("uhh prob 4", "4"),
        ("oops 4", "4"),
        ("no one", None),
        ("another one", None),
        ("can i get one", None),
        ("i like 4", None),
        ("I'm fourteen", None),
        ("i got 3 out of 4 on my quiz", None),
        ("4 or 5", None),
    ],
)
def test_answers_as_pupils_say_them(message: str, answer: str | None) -> None:
    assert read_answer(message) == answer
