"""Routers for pages: forms are checked, visitors sign in, and errors are pages too."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from api.pages.frame.problems import as_problem
from api.pages.frame.rendering import render
from api.pages.frame.sessions import SIGN_IN, PageUser, came_from, check_csrf
from learner_memory.errors import NotSignedIn

Text = Annotated[str, Form()]


def page_router(prefix: str = "/app", *, public: bool = False) -> APIRouter:
    """Unless it is `public`, each of its routes needs someone signed in."""
    checks = [Depends(check_csrf)] if public else [Depends(_anyone), Depends(check_csrf)]
    return APIRouter(prefix=prefix, route_class=_PageRoute, dependencies=checks, include_in_schema=False)


def from_script(request: Request) -> bool:
    return request.headers.get("x-requested-with") == "fetch"


async def _anyone(_: PageUser) -> None:
    return None


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except ClientDisconnect:
                raise
            except Exception as error:  # noqa: BLE001 - `as_problem` logs what was not expected
                return await run_in_threadpool(_explain, request, error)
            finally:
                await request.close()

        return handle_or_explain


def _explain(request: Request, error: Exception) -> Response:
    problem = as_problem(error)
    if from_script(request):
        return JSONResponse({"problem": problem.text}, problem.status, problem.headers)
    if isinstance(error, NotSignedIn):
        asked = request.url.path + f"?{request.url.query}" * bool(request.url.query)
        back = asked if request.method == "GET" else came_from(request)
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': back})}", 303)
    return render(request, "problem.html", refused=problem, back=came_from(request))
