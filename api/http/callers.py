"""Who may call a route, as the types of its parameters."""

from typing import Annotated

from fastapi import Depends

from api.http.dependencies import AccountBook, RecordGrant, Service, require
from api.services.authorship import Voice, require_owner
from api.services.sharing import Sharing
from learner_memory._identity.accounts import Account, Role
from learner_memory.grants import Grant

Admin = Annotated[Account, Depends(require(Role.ADMIN))]


async def _learner_id(account: Annotated[Account, Depends(require(Role.LEARNER))]) -> str:
    assert account.learner_id
    return account.learner_id


async def _owner(grant: RecordGrant) -> Grant:
    return require_owner(grant)


async def _voice(service: Service, grant: RecordGrant) -> Voice:
    return Voice(service, grant)


async def _sharing(service: Service, accounts: AccountBook, grant: RecordGrant) -> Sharing:
    return Sharing(service, accounts, grant)


LearnerId = Annotated[str, Depends(_learner_id)]
OwnerGrant = Annotated[Grant, Depends(_owner)]
"""The learner's, or their guardian's."""
OwnVoice = Annotated[Voice, Depends(_voice)]
OwnSharing = Annotated[Sharing, Depends(_sharing)]
