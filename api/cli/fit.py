"""`learner-memory fit`."""

from argparse import Namespace
from pathlib import Path

from learner_memory.errors import InvalidInput
from learner_memory.mastery import Attempt, MasteryModel, read_log
from learner_memory.mastery._model import score, split_by_learner
from learner_memory.service import PortableMemoryService

_FOLDS = 5
_FEW_ANSWERS = 200


def fit(service: PortableMemoryService, arguments: Namespace) -> None:
    attempts = read_log(arguments.file, day_first=arguments.day_first)
    output = Path(arguments.output).expanduser().absolute()
    if output.exists() and output.samefile(Path(arguments.file).expanduser()):
        raise InvalidInput(f"Saving to {output} would overwrite the log. Choose another output file.")
    MasteryModel.fit(attempts).save(output)
    print(_counts(attempts))
    print(_held_out(attempts))
    print(f"Saved the model. To use it, set MASTERY_MODEL={output}")


def _counts(attempts: list[Attempt]) -> str:
    counts = {
        "Answers": len(attempts),
        "right": sum(attempt.correct for attempt in attempts),
        "hinted": sum(attempt.hinted for attempt in attempts),
        "learners": len({attempt.learner_id for attempt in attempts}),
        "skills": len({attempt.skill for attempt in attempts}),
        "items": len({attempt.item_id for attempt in attempts} - {None}),
    }
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items()) + "."


def _held_out(attempts: list[Attempt]) -> str:
    """Scores a second model that never saw one learner in five. The saved one has seen them all."""
    known, held = split_by_learner(attempts, 0, _FOLDS)
    fitted = score(held, MasteryModel.fit(known).replay(held)).auc if known else None
    if fitted is None:
        return "No held-out AUC: that needs more learners, with both right and wrong answers."
    general = score(held, MasteryModel().replay(held)).auc
    caution = " That is too few answers to rely on." if len(held) < _FEW_ANSWERS else ""
    return f"Held-out AUC: {fitted:.3f} ({general:.3f} without fitting), on {len(held):,} answers.{caution}"
