"""The page where a learner answers an app."""

from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from mcp.server.auth.provider import construct_redirect_uri

from api.apps.oauth import CONSENT_PAGE, OAuth
from api.apps.registered import scope_of
from api.http.dependencies import Service
from api.pages.frame.records import Record
from api.pages.frame.rendering import render
from api.pages.frame.routing import page_router
from api.pages.frame.sessions import PageLearner
from api.pages.frame.sharing_choices import Choices, Ticked
from api.pages.frame.viewer import Viewer
from learner_memory.errors import NotFound

router = page_router(CONSENT_PAGE)


class _Asking:
    def __init__(
        self,
        request: Request,
        _: PageLearner,
        owner: Record,
        service: Service,
        provider: OAuth,
        sealed: Annotated[str, Query(alias="request")],
    ) -> None:
        self._request, self._owner, self._service, self._provider = request, owner, service, provider
        self._sealed = sealed
        client_id, self._asked = provider.connections.requested(sealed)
        if not (app := provider.apps.get(client_id)):
            raise NotFound("That app is not known here. Go back to it, and connect again.", plain=True)
        self._app, self._most = app, scope_of(self._asked.scopes or [], app.agent_id)

    def page(self, ticked: Ticked | None) -> Response:
        scope, address = ticked.within(self._most) if ticked else self._most, self._asked.redirect_uri
        on_the_web = address.scheme == "https"
        return render(
            self._request,
            "consent.html",
            form_action=f"{address.scheme}:",
            sealed=self._sealed,
            most=self._most,
            scope=scope,
            narrowing=ticked is not None,
            host=address.host if on_the_web else None,
            preview=self._service.oversight.preview(grant=self._owner, scope=scope),
        )

    def allow(self, ticked: Ticked) -> Response:
        scope, ends = ticked.within(self._most), ticked.ends(Viewer(self._request).now)
        return self.back_to_the_app(
            code=self._provider.connections.consent(self._owner, self._app, self._asked, scope, ends)
        )

    def back_to_the_app(self, **answer: str) -> Response:
        address = str(self._asked.redirect_uri)
        return RedirectResponse(
            construct_redirect_uri(address, **answer, state=self._asked.state, iss=self._provider.origin), 303
        )


Asking = Annotated[_Asking, Depends()]


@router.get("")
def consent_page(asking: Asking) -> Response:
    return asking.page(None)


@router.post("")
def decide(asking: Asking, ticked: Choices, answer: Annotated[Literal["allow", "deny", "preview"], Form()]) -> Response:
    if answer == "preview":
        return asking.page(ticked)
    return asking.allow(ticked) if answer == "allow" else asking.back_to_the_app(error="access_denied")
