"""Whose record a page shows, by the API's own rules. A guardian's links carry `?learner=`."""

from typing import Annotated

from fastapi import Depends, Query, Request

from api.http.dependencies import AccountBook, Service, grant_for
from api.pages.frame.sessions import PageUser
from api.services.authorship import Voice, require_owner
from api.services.sharing import Sharing
from learner_memory._base.validation import MAX_ID_LENGTH
from learner_memory._identity.accounts import Role
from learner_memory.errors import AccessDenied, NotFound
from learner_memory.grants import Grant


def _record(
    request: Request,
    service: Service,
    accounts: AccountBook,
    account: PageUser,
    learner: Annotated[str | None, Query(max_length=MAX_ID_LENGTH)] = None,
) -> Grant:
    if account.role not in (Role.LEARNER, Role.GUARDIAN):
        raise AccessDenied("This page is for learners and their guardians.", plain=True)
    if account.role is Role.GUARDIAN and learner is None:
        raise AccessDenied("Choose a learner on the Family page first.", plain=True)
    try:
        grant = require_owner(grant_for(service, accounts, account, learner))
    except AccessDenied:
        raise NotFound("That record isn’t linked to your account.", plain=True) from None
    if account.role is Role.GUARDIAN:
        request.state.ward = grant.learner_id
    return grant


Record = Annotated[Grant, Depends(_record)]
"""The learner's own grant, or their guardian's. `page.link` and `Viewer(request).link` then keep to that learner."""


async def _voice(service: Service, grant: Record) -> Voice:
    return Voice(service, grant)


RecordVoice = Annotated[Voice, Depends(_voice)]


async def _sharing(service: Service, accounts: AccountBook, grant: Record) -> Sharing:
    return Sharing(service, accounts, grant)


RecordSharing = Annotated[Sharing, Depends(_sharing)]
