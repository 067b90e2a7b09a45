"""Chooses what to practise: the weakest prerequisite first, then what is due, steered by goals and deadlines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

from graph._math import solver
from graph._teaching.learner_needs import Circumstances, Known, lesson_goes_on
from learner_memory.mastery import SkillMap
from learner_memory.store import ScopedStore

FULL_SET, CHECK_SET = 5, 3
_FIRST_LESSON = "equivalent_fractions"
_DIFFICULTY = ("struggles", "finds", "is bad", "is weak", "needs help", "has trouble")


class Choice(NamedTuple):
    skill: str
    towards: str = ""
    """The skill that was wanted, when a prerequisite comes first."""
    because: Known | None = None


@dataclass(frozen=True)
class Planner:
    skills: SkillMap
    weak: dict[str, float]
    secure: set[str]
    due: list[str]

    @classmethod
    def read(cls, store: ScopedStore | None, skills: SkillMap, learner: Circumstances) -> Self:
        estimates = []
        if store:
            with lesson_goes_on():
                estimates = [e for e in store.service.mastery.estimates(grant=store.grant) if e.skill in solver.SKILLS]
        # An imported estimate has no attempts here, and stands until there are enough.
        levels = dict(filter(None, map(_imported_level, learner.assessed)))
        levels |= {e.skill: (e.level, e.mastery) for e in estimates if e.mastery is not None}
        weak = {skill: mastery for skill, (level, mastery) in levels.items() if level != "secure"}
        secure = set(levels) - set(weak)
        return cls(skills, weak, secure, [e.skill for e in estimates if e.due])

    def choose(self, wanted: Sequence[str], learner: Circumstances) -> Choice:
        if wanted:
            return self._from_the_ground_up(self.among(wanted))
        for goal in learner.goals:
            named = solver.skills_named(goal.content)
            if named and (goal.due or any(skill not in self.secure or skill in self.due for skill in named)):
                return self._from_the_ground_up(self.among(named))._replace(because=goal)
        if self.weak:
            return Choice(self._from_the_ground_up(self.among(list(self.weak))).skill)
        if self.due:
            return Choice(self.due[0])
        for known in learner.declared("mastery"):
            named = solver.skills_named(known.content)
            if known.content.lower().startswith(_DIFFICULTY) and set(named) - self.secure:
                return Choice(self.among(named), because=known)
        order = [skill.id for skill in self.skills if skill.id in solver.SKILLS] or list(solver.SKILLS)
        start = order.index(_FIRST_LESSON) if _FIRST_LESSON in order else 0
        return Choice(self.among(order[start:] + order[:start]))

    def among(self, skills: Sequence[str]) -> str:
        """The weakest, else one that is due, else the first that is not yet secure."""
        return min(skills, key=lambda skill: (self.weak.get(skill, 1.0), skill not in self.due, skill in self.secure))

    def next_to(self, skill_id: str, *, harder: bool) -> str | None:
        """A skill that builds on this one (failing that, the next on the map), or one that this one builds on."""
        if harder:
            near = [skill.id for skill in self.skills if skill_id in skill.prerequisites]
            order = [skill.id for skill in self.skills]
            near = near or [later for earlier, later in pairwise(order) if earlier == skill_id]
        else:
            near = list(skill.prerequisites) if (skill := self.skills.get(skill_id)) else []
        near = [other for other in near if other in solver.SKILLS]
        return self.among(near) if near else None

    def name(self, skill_id: str) -> str:
        name = skill.name if (skill := self.skills.get(skill_id)) else skill_id.replace("_", " ")
        return name if name.startswith("Pythag") else name[:1].lower() + name[1:]

    def _from_the_ground_up(self, target: str) -> Choice:
        before = self.skills.prerequisites_of(target) if self.skills.get(target) else []
        weak = [skill.id for skill in before if skill.id in self.weak]
        return Choice(self.among(weak), towards=target) if weak else Choice(target)


def _imported_level(known: Known) -> tuple[str, tuple[str, float]] | None:
    skill, score = known.metadata.get("skill"), known.metadata.get("score")
    level = re.search(r": (needs practice|developing|secure), ", known.content)
    return (skill, (level[1], score)) if skill in solver.SKILLS and level and isinstance(score, int | float) else None


def set_size(learner: Circumstances) -> int:
    minutes = learner.minutes
    return FULL_SET if minutes is None else 2 if minutes <= 5 else 3
