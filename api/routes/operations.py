"""For whoever runs the server."""

import hmac
import ipaddress
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from api.http.dependencies import Service, bearer_token
from learner_memory.errors import AccessDenied, NotSignedIn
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
