"""A learner invites a guardian, who accepts. Either can end the link."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel

from api.http.bodies import Body, TypedCode
from api.http.dependencies import AccountBook, require
from api.http.paging import Page, Paging
from learner_memory._identity.accounts import Account, Guardian, OneTimeCode, Role

router = APIRouter(prefix="/users/me", tags=["guardians"])

AsLearner = Annotated[Account, Depends(require(Role.LEARNER))]
AsGuardian = Annotated[Account, Depends(require(Role.GUARDIAN))]


class Acceptance(Body):
    code: TypedCode


class LinkedLearner(BaseModel):
    learner_id: str


@router.post("/guardian-invitation", status_code=201)
def invite_a_guardian(learner: AsLearner, accounts: AccountBook) -> OneTimeCode:
    """Whoever accepts the code can see and change the whole record. It replaces the learner's last code."""
    return accounts.guardians.invite(learner)


@router.delete("/guardian-invitation", status_code=204)
def cancel_the_invitation(learner: AsLearner, accounts: AccountBook) -> None:
    accounts.guardians.cancel_invitation(learner)


@router.get("/guardians")
def my_guardians(learner: AsLearner, accounts: AccountBook, paging: Paging) -> Page[Guardian]:
    return paging.page(accounts.guardians.of(learner))


@router.delete("/guardians/{username}", status_code=204)
def remove_a_guardian(username: str, learner: AsLearner, accounts: AccountBook) -> None:
    accounts.guardians.remove(learner, username)


@router.post("/learners", status_code=201)
def accept_an_invitation(body: Acceptance, guardian: AsGuardian, accounts: AccountBook) -> LinkedLearner:
    return LinkedLearner(learner_id=accounts.guardians.accept(guardian, body.code))


@router.get("/learners")
def my_learners(guardian: AsGuardian, accounts: AccountBook, paging: Paging) -> Page[LinkedLearner]:
    return paging.page([LinkedLearner(learner_id=found) for found in accounts.guardians.learners_of(guardian)])


@router.delete("/learners/{learner_id:path}", status_code=204)
def stop_being_a_guardian(learner_id: str, guardian: AsGuardian, accounts: AccountBook) -> None:
    accounts.guardians.leave(guardian, learner_id)
