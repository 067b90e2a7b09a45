"""The people, pets and places in a record, as a picture that follows its changes."""

from urllib.parse import urlsplit

from anyio import to_thread
from fastapi import APIRouter, Request, Response, WebSocket
from fastapi.responses import HTMLResponse

from api.http.dependencies import AccountBook, Service, grant_for
from api.pages.frame.charts import picture
from api.pages.frame.records import Record
from api.pages.frame.rendering import fragment, render
from api.pages.frame.routing import from_script, page_router
from api.pages.frame.sessions import signed_in
from api.pages.memory import waiting_count
from api.routes.live import follow
from api.services.authorship import require_owner
from api.services.browsing import browse
from learner_memory.errors import AccessDenied

router = page_router("/app/memory")
sockets = APIRouter(prefix="/app/memory")


@router.get("/graph")
def graph_page(request: Request, service: Service, grant: Record) -> Response:
    graph = service.get_entity_graph(grant=grant)
    if from_script(request):
        return HTMLResponse(fragment(request, "graph_picture.html", graph=graph, picture=picture(graph)))
    waiting = waiting_count(browse(service, grant))
    return render(request, "graph.html", graph=graph, picture=picture(graph), waiting=waiting)


@sockets.websocket("/live")
async def live(socket: WebSocket, service: Service, accounts: AccountBook, learner: str | None = None) -> None:
    # A browser sends its cookies with a WebSocket from any site, and no form token goes with them.
    if urlsplit(socket.headers.get("origin", "")).netloc != socket.url.netloc:
        raise AccessDenied("This connection is for this site's own pages.")
    account = await to_thread.run_sync(signed_in, socket)
    grant = require_owner(await to_thread.run_sync(grant_for, service, accounts, account, learner))
    await follow(socket, service, accounts, account, grant, signed_in)
