"""Agents' levels, for admins. Nothing here holds a learner's text."""

from fastapi import APIRouter, Depends
from pydantic import Field

from api.http.callers import Admin
from api.http.dependencies import Service, require
from learner_memory._base.validation import Id, Value
from learner_memory._control.graduation import AuditTrail, Exam, Readiness
from learner_memory._gate.agent_records import LevelChange
from learner_memory._gate.maturity import Maturity
from learner_memory._identity.accounts import Role

router = APIRouter(prefix="/api/episodes/graduation", tags=["graduation"], dependencies=[Depends(require(Role.ADMIN))])


class ExamRequest(Value):
    agent_id: Id = Field(examples=["math_tutor"])
    edge_case_episodes: list[Id] = Field(max_length=100, description="The audit trail suggests some, as `edge_cases`.")


class NewLevel(Value):
    agent_id: Id = Field(examples=["math_tutor"])
    new_maturity: Maturity


@router.get("/readiness/{agent_id}")
def readiness(agent_id: str, service: Service, target_maturity: Maturity | None = None) -> Readiness:
    """Whether the agent has earned that level, or the next one."""
    return service.graduation.calculate_readiness_score(agent_id, target_maturity)


@router.post("/exam")
def exam(asked: ExamRequest, service: Service) -> Exam:
    """Runs the agent again on past episodes, against scratch memory."""
    sat = service.graduation.run_exam(asked.agent_id, asked.edge_case_episodes)
    # A provider's error may quote the prompt.
    results = [r.replace(error="The case did not run to its end.") if r.error else r for r in sat.results]
    return sat.replace(results=results)


@router.post("/promote")
def promote(new: NewLevel, service: Service, admin: Admin) -> LevelChange:
    """Checks readiness again. The change is recorded as validated by you."""
    return service.graduation.promote_agent(new.agent_id, new.new_maturity, admin.username)


@router.post("/demote")
def demote(new: NewLevel, service: Service, admin: Admin) -> LevelChange:
    return service.graduation.demote_agent(new.agent_id, new.new_maturity, admin.username)


@router.get("/audit/{agent_id}")
def audit_trail(agent_id: str, service: Service) -> AuditTrail:
    return service.graduation.get_graduation_audit_trail(agent_id)
