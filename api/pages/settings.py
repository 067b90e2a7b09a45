"""The switches, and clearing a record."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from api.http.dependencies import Service
from api.pages.frame.records import Record
from api.pages.frame.rendering import go, render
from api.pages.frame.routing import page_router

router = page_router("/app/settings")

Switch = Literal["memory_enabled", "preferences_enabled", "facts_enabled"]


@router.get("")
def settings_page(request: Request, service: Service, grant: Record) -> Response:
    return render(request, "settings.html", settings=service.settings.get(grant.learner_id, grant=grant))


@router.post("/switch")
def switch(
    request: Request, service: Service, grant: Record, name: Annotated[Switch, Form()], on: Annotated[bool, Form()]
) -> Response:
    change: dict[str, bool] = {name: on}
    service.settings.update(grant.learner_id, grant=grant, **change)
    return go(request, "settings", "Switched on." if on else "Switched off. Nothing was deleted.")


@router.post("/retention")
def retention(request: Request, service: Service, grant: Record, days: Annotated[int, Form(ge=0)]) -> Response:
    service.settings.update(grant.learner_id, grant=grant, retention_days=days)
    return go(request, "settings", "Saved.")


@router.get("/clear")
def clear_page(request: Request, _: Record) -> Response:
    return render(request, "clear.html")


@router.post("/clear")
def clear(request: Request, service: Service, grant: Record, sure: Annotated[Literal["yes"], Form()]) -> Response:
    return render(request, "receipt.html", receipt=service.clear_memories(grant=grant))
