from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph._math.solver import SKILLS, Exercise, MathError, brought, check, generate, mark, read_answer, same_answer
from graph._math.solver.marking import MISCONCEPTIONS, written_answer
from learner_memory.mastery import SkillMap

AREA = Exercise("area", "?", "12", "", (), unit="cm²", slips=(("perimeter_for_area", "14"),))
RATIO = Exercise("ratios", "?", "2:3", "", ())


def test_every_default_skill_has_practice():
    assert set(SKILLS) == {skill.id for skill in SkillMap.default()}


@pytest.mark.parametrize("skill", SKILLS)
def test_every_generated_key_checks(skill):
    rng = Random(skill)
    for _ in range(25):
        exercise = generate(skill, rng, rng.choice([None, "chess"]))
        typed = read_answer(written_answer(exercise))
        assert mark(exercise, typed).correct, exercise
        assert not mark(exercise, "9999").correct
        assert exercise.skill == skill
        assert not exercise.expression or brought(exercise.expression).skill == skill, exercise
        for code, outcome in exercise.slips:
            if outcome != exercise.answer:
                assert mark(exercise, outcome).misconception, (code, exercise)


def test_word_problem_keys_agree_with_their_wording():
    rng = Random(1)
    for _ in range(20):
        exercise = generate("unit_rates", rng)
        some, cost, more = (int(word.strip("$.")) for word in exercise.question.split() if word.strip("$.").isdigit())
        assert Fraction(exercise.answer) == Fraction(cost, some) * more


@pytest.mark.parametrize(
    ("exercise", "answer", "correct", "finished"),
    [
        (AREA, "12 cm²", True, True),
        (AREA, "12 square cm", True, True),
        (AREA, "12", True, True),
        (AREA, "12 cm", False, False),
        (AREA, "3 * 4", False, False),
        (AREA, "14", False, True),
        (replace(AREA, unit="°"), "12 degrees", True, True),
        (replace(AREA, unit="$"), "$12.00", True, True),
        (RATIO, "2 to 3", True, True),
        (RATIO, "4:6", False, False),
        (RATIO, "3:2", False, True),
        (RATIO, "0:0", False, True),
        (brought("6/8"), "6/8", False, False),
        (brought("2m + 3m"), "5m", True, True),
        (brought("0.2 + 0.25"), "0.4", False, False),
        (brought("0.2 + 0.2"), "0.3", False, True),
    ],
)
def test_marking(exercise, answer, correct, finished):
    verdict = mark(exercise, answer)
    assert (verdict.correct, verdict.finished) == (correct, finished)


@pytest.mark.parametrize(
    ("problem", "answer", "code"),
    [
        ("1/2 + 1/3", "2/5", "add_bottoms"),
        ("3/4 - 1/2", "1", "subtract_bottoms"),
        ("1/2 + 1/3", "2/6", "unscaled_tops"),
        ("2/3 * 1/5", "10/3", "cross_multiply"),
        ("1/2 ÷ 1/4", "1/8", "no_flip"),
        ("1/2 ÷ 1/4", "1/2", "wrong_flip"),
        ("3^2", "6", "power_as_product"),
        ("2 + 3 * 4", "20", "left_to_right"),
        ("5 - (-3)", "2", "lost_negative"),
        ("-2 * -3", "-6", "product_sign"),
        ("1.5 + 0.25", "0.40", "unaligned_points"),
        ("x + 5 = 12", "17", "same_operation"),
        ("3x = 12", "9", "subtract_coefficient"),
        ("2(x + 3) = 14", "5.5", "half_expanded"),
    ],
)
def test_a_faulty_procedure_is_named(problem, answer, code):
    assert check(problem, answer).misconception == MISCONCEPTIONS[code]


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("12cm", "12 cm"),
        ("is it 40°?", "40"),
        ("2:3", "2 to 3"),
        ("3:10", "3:10"),
        ("I took away 5 and got x = 4 but not sure", "4"),
        ("1/2+1/3=2/5", "2/5"),
        ("1 1/2", "1 1/2"),
        ("-5", "-5"),
        ("solve 3x + 5 = 20", None),
        ("give me 5 more", None),
        ("4 or 5", None),
        ("I'm 14", None),
    ],
)
def test_only_a_stated_answer_is_read(message, answer):
    found = read_answer(message)
    assert same_answer(found, answer) if answer else found is None


@given(st.text("0123456789 :/.-^x=cm°()$", max_size=30), st.sampled_from([AREA, RATIO, brought("2x = 1")]))
def test_any_answer_is_marked_or_refused(answer, exercise):
    try:
        assert mark(exercise, read_answer(answer) or answer).explanation
    except MathError as error:
        assert str(error)
