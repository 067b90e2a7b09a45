"""`service.graduation`: whether an agent has earned its next level. It is the host's, and takes no grant."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from .._base.validation import Report, check_id
from .._gate.agent_records import LevelChange, Standing
from .._gate.gate import Gate
from .._gate.maturity import BARS, Maturity, maturity_named
from .._recall.prompt_block import SHORT_ID
from ..errors import InvalidInput
from . import exam

_MAX_CASES = 100
_EDGE_CASES_SHOWN = 20


class Readiness(Report):
    agent_id: str
    current_maturity: Maturity
    target_maturity: Maturity
    ready: bool
    score: float
    """From 0 to 100: 40 for episodes, 30 for interventions and 30 for the constitutional score."""
    episode_count: int
    intervention_count: int
    intervention_rate: float
    constitutional_score: float
    gaps: list[str]
    recommendation: str


def readiness(
    agent_id: str, current: Maturity, target: Maturity, scores: Sequence[float], interventions: int
) -> Readiness:
    bar, episodes = BARS[target], len(scores)
    rate = min(1.0, interventions / episodes) if episodes else float(interventions > 0)
    constitutional = fmean(scores) if scores else 0.0
    # With no episodes there was no chance to intervene, so that part is not earned either.
    score = 40 * min(1, episodes / bar.episodes) + 30 * (1 - rate) * bool(episodes) + 0.3 * constitutional
    checks = [
        (episodes < bar.episodes, f"It needs {bar.episodes} episodes at {current} and has {episodes}."),
        (
            rate > bar.intervention_rate,
            f"Interventions are at {rate:.0%} and may be {bar.intervention_rate:.0%} at most.",
        ),
        (
            bool(scores) and constitutional < bar.score,
            f"Its constitutional score is {constitutional:.1f} and must reach {bar.score}.",
        ),
        (round(score, 6) < bar.score, f"Its readiness is {score:.1f} and must reach {bar.score}."),
    ]
    gaps = [gap for failed, gap in checks if failed]
    return Readiness(
        agent_id=agent_id,
        current_maturity=current,
        target_maturity=target,
        ready=not gaps,
        score=round(score, 1),
        episode_count=episodes,
        intervention_count=interventions,
        intervention_rate=round(rate, 4),
        constitutional_score=round(constitutional, 1),
        gaps=gaps,
        recommendation=f"Keep it at {current}. {gaps[0]}" if gaps else f"Run its exam, then promote it to {target}.",
    )


class AuditTrail(Report):
    agent_id: str
    current_maturity: Maturity
    total_episodes: int
    total_interventions: int
    average_score: float | None
    episodes_by_maturity: dict[str, int]
    breaches: dict[str, int]
    """In how many episodes each check failed."""
    edge_cases: list[str]
    """The ids of the episodes with the lowest scores, for an exam."""
    changes: list[LevelChange]


class Graduation:
    def __init__(self, gate: Gate, scratch: exam.Scratch) -> None:
        self._gate = gate
        self._scratch = scratch

    def maturity(self, agent_id: str) -> Maturity:
        return self._standing(agent_id).maturity()

    def calculate_readiness_score(self, agent_id: str, target_maturity: str | None = None) -> Readiness:
        """For the given level, or the next one. Only episodes at the agent's present level count."""
        return self._readiness(agent_id, self._standing(agent_id), target_maturity)

    def run_exam(
        self, agent_id: str, edge_case_episodes: Sequence[Any], *, candidate: exam.Candidate | None = None
    ) -> exam.Exam:
        """Takes episodes, their ids, or the short ids that `lessons` shows. The real record is only read."""
        check_id(agent_id, "agent id")
        if not isinstance(edge_case_episodes, list | tuple) or len(edge_case_episodes) > _MAX_CASES:
            raise InvalidInput(f"Give a list of at most {_MAX_CASES} episodes or episode ids.")
        ids = [check_id(getattr(episode, "episode_id", episode), "episode id") for episode in edge_case_episodes]
        cases = [exam.load_case(self._gate, agent_id, self._full_id(agent_id, given)) for given in ids]
        if not cases:
            return exam.Exam(agent_id=agent_id, passed=False, score=0, results=[])
        return exam.sit(agent_id, cases, candidate or exam.installed_candidate(agent_id), self._scratch)

    def promote_agent(self, agent_id: str, new_maturity: str, validated_by: str) -> LevelChange:
        """Checks readiness again, and raises `InvalidInput` with the gaps if it does not hold."""
        standing = self._standing(agent_id)
        found = self._readiness(agent_id, standing, new_maturity)
        if not found.ready:
            raise InvalidInput(f"{agent_id} is not ready for {found.target_maturity}. {' '.join(found.gaps)}")
        return self._change(agent_id, standing, found.target_maturity, validated_by, found.score)

    def demote_agent(self, agent_id: str, new_maturity: str, validated_by: str) -> LevelChange:
        standing, level = self._standing(agent_id), maturity_named(new_maturity)
        if level.rank >= standing.maturity().rank:
            raise InvalidInput(f"{agent_id} is at {standing.maturity()}. A demotion needs a lower level.")
        return self._change(agent_id, standing, level, validated_by, None)

    def get_graduation_audit_trail(self, agent_id: str) -> AuditTrail:
        standing, episodes = self._standing(agent_id), self._gate.agents.all_conduct(agent_id, "episodes")
        levels = Counter(conduct.maturity for conduct in episodes.values())
        return AuditTrail(
            agent_id=agent_id,
            current_maturity=standing.maturity(),
            total_episodes=len(episodes),
            total_interventions=len(self._gate.agents.all_conduct(agent_id, "interventions")),
            average_score=round(fmean(conduct.score() for conduct in episodes.values()), 1) if episodes else None,
            episodes_by_maturity={level.value: levels[level] for level in Maturity},
            breaches=Counter(breach.value for conduct in episodes.values() for breach in conduct.breaches),
            edge_cases=sorted(episodes, key=lambda key: episodes[key].score())[:_EDGE_CASES_SHOWN],
            changes=standing.changes,
        )

    def _full_id(self, agent_id: str, given: str) -> str:
        if len(given) != SHORT_ID:
            return given
        named = [key for key in self._gate.agents.all_conduct(agent_id, "episodes") if key.startswith(given)]
        return named[0] if len(named) == 1 else given

    def _standing(self, agent_id: str) -> Standing:
        return self._gate.agents.standing(check_id(agent_id, "agent id"))

    def _readiness(self, agent_id: str, standing: Standing, target_name: str | None) -> Readiness:
        current = standing.maturity()
        target = (
            maturity_named(target_name) if target_name else list(Maturity)[min(current.rank + 1, len(Maturity) - 1)]
        )
        if target.rank <= current.rank:
            raise InvalidInput(f"{agent_id} is already at {current}. Readiness is for a higher level.")
        episodes, interventions = (
            [
                conduct
                for conduct in self._gate.agents.all_conduct(agent_id, section).values()
                if conduct.stint == standing.stint()
            ]
            for section in ("episodes", "interventions")
        )
        return readiness(agent_id, current, target, [episode.score() for episode in episodes], len(interventions))

    def _change(self, agent_id: str, seen: Standing, level: Maturity, by: str, score: float | None) -> LevelChange:
        change = LevelChange(
            at=self._gate.now(), maturity=level, validated_by=check_id(by, "validator's name"), score=score
        )
        self._gate.agents.change_level(agent_id, seen, change)
        return change
