"""An admin's pages. Nothing here holds a learner's text."""

from typing import Annotated

from fastapi import Depends, Form, Query, Request, Response

from api.http.dependencies import Service
from api.pages.frame.problems import REFUSALS, Problem, mistake
from api.pages.frame.rendering import Text, go, page_router, render
from api.pages.frame.sessions import only
from api.pages.frame.wording import who
from graph._runtime.installed_tutors import TUTORS
from learner_memory._base.validation import MAX_ID_LENGTH
from learner_memory._control.graduation import Exam
from learner_memory._gate.maturity import BARS, Maturity
from learner_memory._identity.accounts import Account, Role

router = page_router()

Admin = Annotated[Account, Depends(only(Role.ADMIN, "This page is for admins."))]
_EXAM_CASES = 5


@router.get("/tutors")
def tutors_page(
    request: Request, _: Admin, service: Service, agent: Annotated[str, Query(max_length=MAX_ID_LENGTH)] = ""
) -> Response:
    return _tutors(request, service, agent.strip())


def _tutors(
    request: Request, service: Service, also: str, exam: Exam | None = None, refused: Problem | None = None
) -> Response:
    graduation, agents = service.graduation, []
    for agent_id in dict.fromkeys(filter(None, [*TUTORS, also])):
        trail = graduation.get_graduation_audit_trail(agent_id)
        at_the_top = trail.current_maturity is Maturity.AUTONOMOUS
        agents.append((trail, None if at_the_top else graduation.calculate_readiness_score(agent_id)))
    return render(request, "tutors.html", refused=refused, agents=agents, exam=exam, bars=BARS, levels=list(Maturity))


@router.post("/tutors/exam")
def exam(request: Request, _: Admin, service: Service, agent: Text) -> Response:
    cases = service.graduation.get_graduation_audit_trail(agent).edge_cases[:_EXAM_CASES]
    try:
        return _tutors(request, service, agent, service.graduation.run_exam(agent, cases))
    except REFUSALS as error:
        return _tutors(request, service, agent, refused=mistake(str(error)))


@router.post("/tutors/level")
def change_level(
    request: Request, admin: Admin, service: Service, agent: Text, level: Annotated[Maturity, Form()]
) -> Response:
    graduation = service.graduation
    change = graduation.promote_agent if level.rank >= graduation.maturity(agent).rank else graduation.demote_agent
    try:
        change(agent, level, admin.username)
    except REFUSALS as error:
        return _tutors(request, service, agent, refused=mistake(str(error)))
    return go(request, "tutors", f"{who(agent)} is now at the level {level.lower()}.", agent=agent)


@router.get("/metrics")
def metrics_page(request: Request, _: Admin, service: Service) -> Response:
    return render(request, "metrics.html", metrics=service.oversight.metrics())
