"""The tools over streamable HTTP. It keeps no session, so any worker can answer any request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware, get_access_token
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from api.apps.mcp_tools import build_server
from api.apps.oauth import MCP_PATH, RESOURCE_METADATA, Access, OAuth
from api.http.dependencies import Limits, bearer_token
from learner_memory import Grant


def _current_grant() -> Grant:
    access = get_access_token()
    assert isinstance(access, Access)
    return access.held.grant


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    server = build_server(app.state.service, _current_grant)
    # The check of the Host header guards servers that ask for no token. This one always does.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(json_response=True, stateless_http=True, transport_security=any_host)
    app.state.mcp = AuthContextMiddleware(server.session_manager.handle_request)
    async with server.session_manager.run():
        yield


router = APIRouter(lifespan=_lifespan, include_in_schema=False)


class _LeftToTheSdk(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["app"].state.mcp(scope, receive, send)


@router.post(MCP_PATH)
async def serve(request: Request, provider: OAuth, limits: Limits) -> Response:
    token = bearer_token(request)
    if access := await provider.load_access_token(token or ""):
        await run_in_threadpool(limits.app, access.held.grant)
        request.scope["user"] = AuthenticatedUser(access)
        return _LeftToTheSdk()
    invalid = 'error="invalid_token", ' if token else ""
    challenge = f'Bearer {invalid}resource_metadata="{provider.origin}{RESOURCE_METADATA}"'
    why = "There is no token, it has expired, or the learner has ended the grant. Refresh it, or ask the learner."
    return JSONResponse({"error": "invalid_token", "error_description": why}, 401, {"WWW-Authenticate": challenge})
