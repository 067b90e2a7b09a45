"""For a learner or their guardian: who can see what, and who has."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response

from api.http.dependencies import AllAccounts
from api.http.paging import Paging
from api.pages.frame.problems import REFUSALS
from api.pages.frame.rendering import Text, Viewer, go, page_router, render
from api.pages.frame.sessions import PageLearner, RecordSharing, only
from api.pages.frame.sharing_choices import Choices, Ticked
from api.pages.frame.wording import who
from api.services.browsing import browse
from api.services.sharing import Sharing
from graph._runtime.installed_tutors import TUTORS, providers_on_offer
from learner_memory import Category, Grant, Scope, Status
from learner_memory._base.subjects import EVERY_SUBJECT
from learner_memory._control.oversight import Preview
from learner_memory._identity.accounts import Account, Role

router = page_router("/app/sharing")

Asked = Annotated[bool, Form()]

_MOST_FOR_A_TEACHER = Scope(agent_id=Role.TEACHER, allowed_subjects=[EVERY_SUBJECT], can_write=True)
_USUAL_FOR_A_TEACHER = _MOST_FOR_A_TEACHER.replace(
    allowed_subjects=["math", "writing"], allowed_categories=[Category.MASTERY], include_general=False
)


@router.get("")
def sharing_page(request: Request, sharing: RecordSharing) -> Response:
    live, latest = _grants(sharing)
    account = sharing.accounts.of_learner(sharing.owner.learner_id)
    return render(
        request,
        "sharing.html",
        live=live,
        ended=[grant for grant in latest.values() if not sharing.accounts.is_live(grant)],
        not_yet=[tutor for agent_id, tutor in TUTORS.items() if agent_id not in latest],
        providers=[scope for agent_id, scope in providers_on_offer().items() if agent_id not in latest],
        guardians=sharing.accounts.guardians.of(account) if account else [],
    )


def _grants(sharing: Sharing) -> tuple[list[Grant], dict[str, Grant]]:
    """Those that are live, and each agent's newest: a live one if it has any."""
    given, is_live = sharing.given(), sharing.accounts.is_live
    return list(filter(is_live, given)), {grant.agent_id: grant for grant in sorted(given, key=is_live)}


@router.get("/compare")
def compare(request: Request, sharing: RecordSharing, paging: Paging) -> Response:
    oversight, (live, latest) = sharing.service.oversight, _grants(sharing)
    views: dict[str, set[str]] = {agent_id: set() for agent_id in TUTORS}
    previews = [
        *(oversight.preview(grant=sharing.owner, scope=t.scope) for name, t in TUTORS.items() if name not in latest),
        *(oversight.preview(grant=sharing.owner, grant_id=grant.grant_id) for grant in live),
    ]
    for preview in previews:
        views.setdefault(preview.scope.agent_id, set()).update(item.memory_id for item in preview.memories)
    items = browse(sharing.service, sharing.owner, statuses=(Status.ACTIVE, Status.RESTRICTED, Status.PENDING))
    return render(request, "sharing_compare.html", views=views, shown=paging.page(items))


@router.get("/log")
def log(request: Request, sharing: RecordSharing, paging: Paging) -> Response:
    service, owner = sharing.service, sharing.owner
    entries = [
        entry
        for entry in reversed(service.audit_log.query(grant=owner))
        if entry.outcome == "ok"
        and (entry.operation == "export" or (entry.agent_id != owner.agent_id and entry.operation != "preview"))
        and (entry.memory_ids or entry.episode_ids or entry.returned_after_scope)
    ]
    return render(
        request,
        "sharing_log.html",
        recipients=service.oversight.recipients(grant=owner),
        shown=paging.page(entries),
        memories={item.memory_id: item for item in browse(service, owner)},
    )


@router.get("/grant")
def grant_page(request: Request, sharing: RecordSharing, id: str) -> Response:
    preview = sharing.service.oversight.preview(grant=sharing.owner, grant_id=id)
    return render(request, "sharing_grant.html", grant=sharing.find(id), preview=preview, proposed=False)


@router.post("/grant")
def narrow(request: Request, sharing: RecordSharing, id: str, ticked: Choices, preview: Asked = False) -> Response:
    grant = sharing.find(id)
    scope = ticked.within(grant.scope)
    if preview:
        return render(request, "sharing_grant.html", grant=grant, preview=_preview(sharing, scope), proposed=True)
    sharing.narrow(id, dict(scope), ticked.ends(Viewer(request).now))
    return go(request, "sharing", f"Saved. That applies to {who(grant.agent_id)} from now on.")


@router.post("/revoke")
def revoke(request: Request, sharing: RecordSharing, id: Text) -> Response:
    grant = sharing.service.grants.revoke(id, grant=sharing.owner)
    return go(request, "sharing", f"{who(grant.agent_id)} can no longer see anything.")


@router.post("/renew")
def renew(request: Request, sharing: RecordSharing, id: Text, ticked: Choices, widen: Asked = False) -> Response:
    grant = sharing.renew(id, ticked.ends(Viewer(request).now), as_narrowed=not widen)
    said = "can see what it could at first" if widen else "is shared with again, within the same limits"
    return go(request, "sharing/grant", f"{who(grant.agent_id)} {said}.", id=grant.grant_id)


@router.post("/provider")
def allow_provider(request: Request, sharing: RecordSharing, provider: Text) -> Response:
    grant = sharing.allow_provider(provider, {})
    return go(request, "sharing/grant", f"Tutors may now use {who(grant.agent_id)}.", id=grant.grant_id)


@router.get("/teacher")
def teacher_page(request: Request, _: RecordSharing) -> Response:
    return _teacher_form(request)


@router.post("/teacher")
def share(
    request: Request, sharing: RecordSharing, ticked: Choices, teacher: Text = "", preview: Asked = False
) -> Response:
    if preview:
        return _teacher_form(request, preview=_preview(sharing, ticked.within(_MOST_FOR_A_TEACHER)))
    try:
        grant = sharing.share(teacher.strip(), _terms(ticked), ticked.ends(Viewer(request).now))
    except REFUSALS as error:
        return _teacher_form(request, refused=error)
    return go(request, "sharing", f"Shared with {who(grant.agent_id)}.")


def _terms(ticked: Ticked) -> dict[str, object]:
    return ticked.within(_MOST_FOR_A_TEACHER).model_dump(exclude={"agent_id"})


def _teacher_form(request: Request, preview: Preview | None = None, refused: Exception | None = None) -> Response:
    most, first = _MOST_FOR_A_TEACHER, _USUAL_FOR_A_TEACHER
    return render(request, "sharing_teacher.html", refused=refused, preview=preview, most=most, first=first)


def _preview(sharing: Sharing, scope: Scope) -> Preview:
    return sharing.service.oversight.preview(grant=sharing.owner, scope=scope)


# The link between a learner and a guardian, from both ends.
family = page_router()

Guardian = Annotated[Account, Depends(only(Role.GUARDIAN, "This page is for guardians."))]


@family.post("/sharing/invite")
def invite(request: Request, learner: PageLearner, accounts: AllAccounts) -> Response:
    return render(request, "invitation.html", invitation=accounts.guardians.invite(learner))


@family.post("/sharing/cancel-invitation")
def cancel_invitation(request: Request, learner: PageLearner, accounts: AllAccounts) -> Response:
    accounts.guardians.cancel_invitation(learner)
    return go(request, "sharing", "That code no longer works.")


@family.post("/sharing/remove-guardian")
def remove_guardian(request: Request, learner: PageLearner, accounts: AllAccounts, username: Text) -> Response:
    accounts.guardians.remove(learner, username)
    return go(request, "sharing", "They can no longer see your record.")


@family.get("/family")
def family_page(request: Request, guardian: Guardian, accounts: AllAccounts) -> Response:
    return render(request, "family.html", learners=accounts.guardians.learners_of(guardian))


@family.post("/family")
def accept(request: Request, guardian: Guardian, accounts: AllAccounts, code: Text = "") -> Response:
    try:
        accounts.guardians.accept(guardian, code[:64])
    except REFUSALS as error:
        return render(request, "family.html", refused=error, learners=accounts.guardians.learners_of(guardian))
    return go(request, "family", "You are linked. They can see that on their Sharing page.")


@family.post("/family/leave")
def leave(request: Request, guardian: Guardian, accounts: AllAccounts, learner: Text) -> Response:
    accounts.guardians.leave(guardian, learner)
    return go(request, "family", "The link is ended.")
