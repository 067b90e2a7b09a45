"""What the model promises, out of the box and after fitting to any log."""

import json
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest

from api.cli.learning import fit
from learner_memory.errors import InvalidInput
from learner_memory.mastery import Attempt, MasteryModel
from learner_memory.mastery._model import score, split_by_learner


def simulate() -> list[Attempt]:
    chance = random.Random(1)
    log = []
    for learner in range(60):
        ability = chance.gauss(0, 1)
        for turn in range(30):
            skill, ease = chance.choice([("easy", 1.0), ("hard", -1.5)])
            item = chance.randrange(3)
            right = chance.random() < 1 / (1 + math.exp(-(ability + ease + 1.5 * (item - 1) + turn / 20)))
            log.append(Attempt(f"pupil-{learner}", skill, right, f"{skill}-{item}"))
    return log


SCHOOL = simulate()
RIGHT, WRONG = Attempt("a", "hard", True), Attempt("a", "hard", False)
HINTED = replace(RIGHT, hinted=True)
LOGS = {
    "nothing": [],
    "school": SCHOOL,
    "one answer": [RIGHT],
    "all right": [replace(attempt, correct=True) for attempt in SCHOOL],
    "all wrong": [replace(attempt, correct=False) for attempt in SCHOOL],
    "all hinted": [HINTED] * 50,
    "alternating": [RIGHT, WRONG] * 500,
}


@pytest.fixture(scope="module", params=LOGS)
def model(request: pytest.FixtureRequest) -> MasteryModel:
    return MasteryModel.fit(LOGS[request.param])


@pytest.mark.parametrize("skill", ["easy", "hard", "unseen"])
def test_mastery_moves_the_way_of_the_answer(model: MasteryModel, skill: str) -> None:
    right, hinted, wrong = (replace(attempt, skill=skill) for attempt in (RIGHT, HINTED, WRONG))
    answers = [right] * 6 + random.Random(2).choices([right, hinted, wrong], k=6)
    for length in range(len(answers)):
        past = answers[:length]
        after = [model.mastery([*past, *more]) for more in ([wrong], [], [hinted], [right])]
        assert 0 < after[0] <= after[1] <= after[2] < after[3] < 1
    assert model.mastery([right] * 5) > 0.8


def test_out_of_the_box_mastery_takes_a_streak_and_can_be_regained() -> None:
    model = MasteryModel()
    assert model.mastery([RIGHT] * 3) < 0.8 < model.mastery([WRONG] * 5 + [RIGHT] * 7)


def test_mastery_refuses_mixed_skills() -> None:
    with pytest.raises(InvalidInput, match="one skill"):
        MasteryModel().mastery([RIGHT, replace(RIGHT, skill="easy")])


def test_replay_never_peeks(model: MasteryModel) -> None:
    answers = [*SCHOOL[:10], Attempt("pupil-0", "unseen", True, "unseen")]
    whole = model.replay(answers)
    assert all(0 < chance < 1 for chance in whole)
    assert model.replay([]) == []
    for n, answer in enumerate(answers):
        flipped = replace(answer, correct=not answer.correct, hinted=True)
        assert model.replay([*answers[:n], flipped]) == pytest.approx(whole[: n + 1])


def test_learners_replayed_together_do_not_affect_each_other(model: MasteryModel) -> None:
    assert model.replay(SCHOOL[:60])[30:] == pytest.approx(model.replay(SCHOOL[30:60]))


def test_fitting_learns_skills_and_items() -> None:
    known, held = split_by_learner(SCHOOL, 0, 3)
    model = MasteryModel.fit(known)
    unseen = model.replay(replace(attempt, item_id="unseen") for attempt in held)
    assert unseen == model.replay(replace(attempt, item_id=None) for attempt in held)
    general, by_skill, by_item = (
        score(held, p).brier for p in (MasteryModel().replay(held), unseen, model.replay(held))
    )
    assert general > by_skill > by_item
    assert model.mastery([RIGHT]) < model.mastery([replace(RIGHT, skill="easy")])


def test_scores_match_a_worked_example() -> None:
    result = score([WRONG, WRONG, RIGHT, RIGHT], [0.2, 0.6, 0.6, 0.8])
    assert result[:3] == pytest.approx((0.875, 0.15, 0.15))


def test_saved_model_is_repeatable_and_names_no_learner(tmp_path: Path) -> None:
    model = MasteryModel.fit(SCHOOL)
    model.save(tmp_path / "one.json")
    MasteryModel.fit(SCHOOL).save(tmp_path / "two.json")
    assert (tmp_path / "one.json").read_text() == (tmp_path / "two.json").read_text()
    assert "pupil" not in (tmp_path / "one.json").read_text()
    loaded = MasteryModel.load(tmp_path / "one.json")
    assert loaded.replay(SCHOOL) == model.replay(SCHOOL)
    assert loaded.mastery([RIGHT]) == model.mastery([RIGHT])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "x"}, "not a version 1 mastery model"),
        ({"version": 2}, "not a version 1"),
        ({"by_skill": {"weights": [1]}}, "damaged"),
    ],
)
def test_a_wrong_model_file_is_explained(tmp_path: Path, change: dict[str, object], message: str) -> None:
    path = tmp_path / "model.json"
    MasteryModel().save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InvalidInput, match=message):
        MasteryModel.load(path)


@pytest.mark.parametrize(("size", "verdict"), [(1800, "Held-out AUC: 0."), (3, "No held-out AUC")])
def test_fit_command(tmp_path: Path, capsys: pytest.CaptureFixture[str], size: int, verdict: str) -> None:
    log, output = tmp_path / "log.csv", tmp_path / "model.json"
    log.write_text("pupil,skill,correct\n" + "".join(f"{a.learner_id},{a.skill},{a.correct}\n" for a in SCHOOL[:size]))
    fit(str(log), str(output))
    printed = capsys.readouterr().out
    assert all(part in printed for part in (f"Answers: {size:,}", verdict, f"MASTERY_MODEL={output}"))
    MasteryModel.load(output)
    with pytest.raises(InvalidInput, match="overwrite the log"):
        fit(str(log), str(log))
