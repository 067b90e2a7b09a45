"""Raises an agent's level the way that a host would."""

from learner_memory._gate.maturity import BARS, Maturity

_TURNS = [{"speaker": "learner", "text": "solve 3x = 12"}, {"speaker": "tutor", "text": "x = 4"}]


def promote(service, grant, level):
    for n in range(BARS[Maturity(level)].episodes):
        service.episodes.record(f"towards-{level}-{n}", _TURNS, grant=grant)
    service.graduation.promote_agent(grant.agent_id, level, "head")
