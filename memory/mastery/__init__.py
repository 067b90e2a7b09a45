"""Skills, attempts at them, and the model that turns attempts into estimates. Nothing here touches the store."""

from ._answer_logs import read_log
from ._attempts import Attempt
from ._model import MasteryModel
from ._skills import Skill, SkillMap

__all__ = ["Attempt", "MasteryModel", "Skill", "SkillMap", "read_log"]
