"""Mastery by skill, the answers behind it, and past lessons."""

from fastapi import Request, Response

from api.http.dependencies import Service
from api.http.paging import Paging
from api.pages.frame.charts import skill_charts
from api.pages.frame.notices import redirect
from api.pages.frame.records import Record
from api.pages.frame.rendering import render
from api.pages.frame.routing import Text, page_router
from api.pages.frame.sessions import came_from

router = page_router("/app/progress")

_EVER = "3650d"


@router.get("")
def progress_page(request: Request, service: Service, grant: Record) -> Response:
    skills = skill_charts(service.mastery, service.mastery.estimates(grant=grant))
    return render(request, "progress.html", skills=skills)


@router.post("/void")
def void(request: Request, service: Service, grant: Record, attempt: Text) -> Response:
    service.mastery.void_attempt(attempt, grant=grant)
    return redirect(request, came_from(request), "That answer no longer counts, and the skill was worked out again.")


@router.get("/lessons")
def lessons(request: Request, service: Service, grant: Record, paging: Paging) -> Response:
    found = service.episodes.retrieve_temporal(_EVER, grant=grant, limit=paging.offset + paging.limit + 1)
    return render(request, "lessons.html", shown=paging.page(found))


@router.get("/lesson")
def lesson(request: Request, service: Service, grant: Record, id: str) -> Response:
    return render(request, "lesson.html", lesson=service.episodes.retrieve_sequential(id, grant=grant))
