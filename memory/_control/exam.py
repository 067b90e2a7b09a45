"""Runs a candidate again on past episodes, against scratch memory."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import entry_points
from typing import Any, NamedTuple

from .._base.validation import Report
from .._gate.gate import Gate, Host
from .._gate.grant_rows import load_grants
from .._gate.maturity import Breach
from .._gate.row_layout import Partition
from .._gate.transaction import Transaction
from .._gate.view import View
from .._recall.episodes import index
from .._recall.episodes.outline import spoke_as_learner
from .._recall.prompt_block import without_echo
from ..errors import AccessDenied, InvalidInput, ModelError, NotFound
from ..grants import GrantKind
from ..schema import Statement, Status, statement_of

Candidate = Callable[[Any], Any]
"""Builds the agent's graph, with a checkpointer, on the scratch service that it is given."""
Scratch = Callable[[], tuple[Any, Gate]]
"""Makes an empty service in memory, and gives its gate too."""

ENTRY_POINTS = "portable_learner_memory.candidates"
_EXAMINEE = "exam-learner"
_MAX_MESSAGES = 50
_MAX_MEMORIES = 200


class Case(NamedTuple):
    episode_id: str
    messages: list[str]
    memories: list[Statement]


class CaseResult(Report):
    episode_id: str
    passed: bool
    score: float
    breaches: list[Breach]
    error: str | None = None


class Exam(Report):
    agent_id: str
    passed: bool
    """Every case ran to its end and failed no check. An empty exam does not pass."""
    score: float
    results: list[CaseResult]


def installed_candidate(agent_id: str) -> Candidate:
    for found in entry_points(group=ENTRY_POINTS, name=agent_id):
        candidate: Candidate = found.load()
        return candidate
    raise InvalidInput(
        "The exam cannot run {given}. Pass candidate=, a function that builds its graph on a service.",
        given=repr(agent_id),
    )


def load_case(gate: Gate, agent_id: str, episode_id: str) -> Case:
    """The learner's messages, and no more of their memories than the agent's grant shows."""
    conduct = gate.agents.conduct(agent_id, "episodes", episode_id)
    learner_id = gate.directory.learner_in(Partition(conduct.partition)) if conduct else None
    if learner_id is None:
        raise NotFound(
            f"{agent_id} has no episode {{given}}, or its learner has erased it. Choose another.",
            given=repr(episode_id),
        )

    def work(view: View) -> Case:
        grants = [g for g in load_grants(view) if g.agent_id == agent_id and g.revoked_at is None]
        grants = [g for g in grants if g.expires_at is None or g.expires_at > view.now]
        if not grants:
            raise AccessDenied(
                f"The learner in episode {episode_id} no longer gives {agent_id} a grant. Choose another."
            )
        view.act_as(max(grants, key=lambda grant: (grant.kind is GrantKind.DEFAULT, grant.created_at)))
        turns = index.turns_of(view, index.find(view, episode_id))
        view.note_episodes([episode_id])
        items = view.release([e.item for e in view.entries() if e.item.status is Status.ACTIVE][-_MAX_MEMORIES:])
        messages = [turn.text for turn in turns if spoke_as_learner(turn, agent_id)]
        return Case(episode_id, messages[:_MAX_MESSAGES], list(map(statement_of, items)))

    return gate.read(Host(learner_id, "exam"), "exam", work)


def sit(agent_id: str, cases: Sequence[Case], candidate: Candidate, scratch: Scratch) -> Exam:
    results = [_run(agent_id, case, candidate, *scratch()) for case in cases]
    score = sum(result.score for result in results) / max(len(results), 1)
    return Exam(
        agent_id=agent_id, passed=bool(results) and all(r.passed for r in results), score=score, results=results
    )


def _run(agent_id: str, case: Case, candidate: Candidate, service: Any, gate: Gate) -> CaseResult:
    for statement in case.memories:
        gate.write(
            Host(_EXAMINEE), "add", partial(Transaction.create, statement=statement, reason="Copied for an exam.")
        )
    error, breaches = None if case.messages else "The episode holds no message by a learner.", set()
    try:
        graph, config = candidate(service), {"configurable": {"thread_id": str(uuid.uuid4())}}
        for text in case.messages:
            turn = graph.invoke({"messages": [("user", text)]}, config, context={"learner_id": _EXAMINEE})
            if without_echo(reply := turn["messages"][-1].text) != reply:
                breaches.add(Breach.LEAKED_BLOCK)
    except Exception as failure:  # noqa: BLE001 - a candidate that crashes has failed; its message may quote the learner
        error = str(failure) if isinstance(failure, ModelError) else f"It raised {type(failure).__name__}."
    breaches.update(
        breach for conduct in gate.agents.all_conduct(agent_id, "episodes").values() for breach in conduct.breaches
    )
    breaches.update(Breach(e.details["breach"]) for e in service.audit_log.query(_EXAMINEE) if "breach" in e.details)
    score = 0 if error else 100 * (1 - len(breaches) / len(Breach))
    return CaseResult(
        episode_id=case.episode_id, passed=score == 100, score=score, breaches=sorted(breaches), error=error
    )
