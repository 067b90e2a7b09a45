"""For whoever runs the server: its health, its metrics, and the page at /docs."""

import hmac
import ipaddress
from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from api.http.dependencies import Service, bearer_token
from learner_memory import AccessDenied
from learner_memory.errors import NotSignedIn
from learner_memory.service import parts_of

router = APIRouter(tags=["operations"])

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip", "via")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/health")
def health(service: Service) -> Health:
    """Reads from the store, and answers 503 if it cannot."""
    parts_of(service).gate.documents.get("health", "probe")
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus_metrics(request: Request) -> PlainTextResponse:
    """Needs `METRICS_TOKEN` as a bearer token if that is set, and otherwise a direct connection from this machine."""
    if token := request.app.state.settings.metrics_token:
        if not hmac.compare_digest((bearer_token(request) or "").encode(), token.encode()):
            raise NotSignedIn("Send the server's METRICS_TOKEN as: Authorization: Bearer TOKEN")
    elif not _from_this_machine(request):
        raise AccessDenied("Metrics are for this machine only. Set METRICS_TOKEN to read them from elsewhere.")
    return PlainTextResponse(request.app.state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _from_this_machine(request: Request) -> bool:
    if request.client is None or any(name in request.headers for name in _PROXY_HEADERS):
        return False  # a proxy on this machine connects from loopback too
    try:
        return ipaddress.ip_address(request.client.host).is_loopback
    except ValueError:
        return False


# Swagger UI, served wholly from here and with no inline script.
docs = APIRouter(include_in_schema=False)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Portable Learner Memory API</title>
<link rel="icon" href="docs/favicon.png">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null});\n'
_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css", "favicon.png": "image/png"}


@docs.get("/docs")
def page() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@docs.get("/docs/{name}")
def asset(name: str) -> Response:
    if name == "start.js":
        return Response(_START, media_type="text/javascript")
    if name not in _FILES:
        raise HTTPException(404)
    path = str(files("fastapi_offline") / "static" / name)
    return FileResponse(path, media_type=_FILES[name], headers={"Cache-Control": "max-age=3600"})
