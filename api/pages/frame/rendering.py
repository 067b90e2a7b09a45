"""Templates into responses."""

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from api.pages.frame import markdown, wording
from api.pages.frame import sharing_choices as choices
from api.pages.frame.assets import asset
from api.pages.frame.notices import clear_notice, redirect, waiting_notice
from api.pages.frame.problems import Problem, as_problem
from api.pages.frame.sessions import keep_browser
from api.pages.frame.viewer import Viewer
from learner_memory._base.validation import counted

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)

templates = Environment(
    loader=PackageLoader("api.pages.frame"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(asset=asset, words=wording, choices=choices, counted=counted)
templates.filters.update(prose=markdown.as_html, maths=markdown.with_maths, who=wording.who, value=wording.value)


def render(
    request: Request,
    template: str,
    *,
    refused: Exception | Problem | None = None,
    form_action: str = "",
    **context: object,
) -> HTMLResponse:
    """`refused` shows why a form failed, and sets the status. `form_action` is an origin that a form redirects to."""
    problem = as_problem(refused) if isinstance(refused, Exception) else refused
    html = fragment(request, template, problem=problem, notice=waiting_notice(request), **context)
    headers = {"Content-Security-Policy": f"{_POLICY} {form_action}".strip(), "Referrer-Policy": "same-origin"}
    response = HTMLResponse(html, problem.status if problem else 200, headers | (problem.headers if problem else {}))
    keep_browser(request, response)
    clear_notice(request, response)
    return response


def fragment(request: Request, template: str, **context: object) -> str:
    return templates.get_template(template).render(page=Viewer(request), **context)


def go(request: Request, path: str, text: str | None = None, *, undo: str | None = None, **query: object) -> Response:
    """To a page of the record that is open, with a notice."""
    return redirect(request, Viewer(request).link(path, **query), text, undo=undo)
