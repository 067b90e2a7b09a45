"""How well the mastery model predicts the next answer, cross-validated by pupil.

Each pupil is predicted by a model that was fitted without them, and the predictions are pooled. The out-of-the-box
weights came from this log, so their rows are not held out. Exits with 1 when an AUC misses its target.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from learner_memory.errors import InvalidInput
from learner_memory.mastery import Attempt, MasteryModel, read_log
from learner_memory.mastery._model import Score, score, split_by_learner

WITH_ITEMS, WITHOUT_ITEMS = "replay, fitted, with item ids", "replay, fitted, no item ids"
TARGETS = {WITH_ITEMS: 0.775, WITHOUT_ITEMS: 0.735}
# `mastery` reads a whole history for each estimate, so it is scored on a sample.
MASTERY_EVERY = 10


def sampled_mastery(model: MasteryModel, attempts: list[Attempt]) -> list[float]:
    earlier: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
    estimates = []
    for place, attempt in enumerate(attempts):
        own = earlier[attempt.learner_id, attempt.skill]
        if place % MASTERY_EVERY == 0:
            estimates.append(model.mastery(own))
        own.append(attempt)
    return estimates


def cross_validate(attempts: list[Attempt], folds: int) -> dict[str, Score]:
    pooled: dict[str, tuple[list[Attempt], list[float]]] = defaultdict(lambda: ([], []))
    general = MasteryModel()
    for fold in range(folds):
        known, held = split_by_learner(attempts, fold, folds)
        started = time.perf_counter()
        model = MasteryModel.fit(known)
        print(f"Fold {fold + 1}: fitted {len(known):,} answers in {time.perf_counter() - started:.1f} s", flush=True)
        for name, answers, predictions in (
            (WITH_ITEMS, held, model.replay(held)),
            (WITHOUT_ITEMS, held, model.replay(replace(attempt, item_id=None) for attempt in held)),
            ("replay, out of the box", held, general.replay(held)),
            ("mastery, fitted", held[::MASTERY_EVERY], sampled_mastery(model, held)),
            ("mastery, out of the box", held[::MASTERY_EVERY], sampled_mastery(general, held)),
        ):
            pooled[name][0].extend(answers)
            pooled[name][1].extend(predictions)
    return {name: score(*pair) for name, pair in pooled.items()}


def report(scores: dict[str, Score]) -> None:
    print("\n| Model | Answers | AUC | Target | ECE | Brier |\n|---|---|---|---|---|---|")
    for name, (auc, brier, ece, bands) in scores.items():
        answers = sum(band.answers for band in bands)
        print(f"| {name} | {answers:,} | {auc or 0:.3f} | {TARGETS.get(name, '')} | {ece:.3f} | {brier:.3f} |")
    print("\nReliability: mean prediction / share right (answers)\n")
    print(f"| Band | {' | '.join(scores)} |\n|---{'|---' * len(scores)}|")
    columns = [{min(int(band.predicted * 10), 9): band for band in result.bands} for result in scores.values()]
    for tenth in range(10):
        row = [column.get(tenth) for column in columns]
        cells = [f"{band.predicted:.2f} / {band.observed:.2f} ({band.answers:,})" if band else "" for band in row]
        print(f"| {tenth / 10:.1f}-{(tenth + 1) / 10:.1f} | {' | '.join(cells)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path(os.environ.get("SHARED_DIR", "../shared"), "data/attempts.csv")
    )
    parser.add_argument("--folds", type=int, default=5, choices=range(2, 11))
    options = parser.parse_args()
    if not options.data.is_file():
        sys.exit(f"{options.data} is missing. Set SHARED_DIR to the folder that holds data/, or pass --data.")
    try:
        scores = cross_validate(read_log(options.data), options.folds)
    except InvalidInput as error:
        sys.exit(str(error))
    report(scores)
    return int(any((scores[name].auc or 0) < target for name, target in TARGETS.items()))


if __name__ == "__main__":
    sys.exit(main())
