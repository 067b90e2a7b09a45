"""The link between a learner and a guardian, from both ends."""

from typing import Annotated

from fastapi import Depends, Request, Response

from api.http.dependencies import AccountBook
from api.pages.frame.problems import REFUSALS
from api.pages.frame.rendering import go, render
from api.pages.frame.routing import Text, page_router
from api.pages.frame.sessions import PageLearner, only
from learner_memory._identity.accounts import Account, Role

router = page_router()

Guardian = Annotated[Account, Depends(only(Role.GUARDIAN, "This page is for guardians."))]


@router.post("/sharing/invite")
def invite(request: Request, learner: PageLearner, accounts: AccountBook) -> Response:
    return render(request, "invitation.html", invitation=accounts.guardians.invite(learner))


@router.post("/sharing/cancel-invitation")
def cancel_invitation(request: Request, learner: PageLearner, accounts: AccountBook) -> Response:
    accounts.guardians.cancel_invitation(learner)
    return go(request, "sharing", "That code no longer works.")


@router.post("/sharing/remove-guardian")
def remove_guardian(request: Request, learner: PageLearner, accounts: AccountBook, username: Text) -> Response:
    accounts.guardians.remove(learner, username)
    return go(request, "sharing", "They can no longer see your record.")


@router.get("/family")
def family_page(request: Request, guardian: Guardian, accounts: AccountBook) -> Response:
    return render(request, "family.html", learners=accounts.guardians.learners_of(guardian))


@router.post("/family")
def accept(request: Request, guardian: Guardian, accounts: AccountBook, code: Text = "") -> Response:
    try:
        accounts.guardians.accept(guardian, code[:64])
    except REFUSALS as error:
        return render(request, "family.html", refused=error, learners=accounts.guardians.learners_of(guardian))
    return go(request, "family", "You are linked. They can see that on their Sharing page.")


@router.post("/family/leave")
def leave(request: Request, guardian: Guardian, accounts: AccountBook, learner: Text) -> Response:
    accounts.guardians.leave(guardian, learner)
    return go(request, "family", "The link is ended.")
