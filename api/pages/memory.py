"""The record in plain words, and putting it right."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Form, Query, Request, Response

from api.http.dependencies import Service
from api.http.paging import MAX_PAGE, Paging
from api.pages.frame import wording
from api.pages.frame.notices import redirect
from api.pages.frame.problems import REFUSALS
from api.pages.frame.records import Record, RecordVoice
from api.pages.frame.rendering import go, render
from api.pages.frame.routing import Text, page_router
from api.pages.frame.sessions import came_from
from api.pages.frame.viewer import Viewer
from api.services.authorship import NewMemory, Voice
from api.services.browsing import CURRENT, browse
from learner_memory._base.words import fold
from learner_memory.errors import NotFound
from learner_memory.grants import Grant
from learner_memory.schema import Category, MemoryItem, Status

router = page_router("/app/memory")

MemoryId = Annotated[str, Query(alias="id", max_length=200)]
Number = Annotated[int, Form(ge=1)]
Shown = Literal["", "said", "checked", "guess", "past"]


@router.get("")
def memory_page(
    request: Request,
    service: Service,
    grant: Record,
    paging: Paging,
    q: Annotated[str, Query(max_length=2_000)] = "",
    show: Shown = "",
    kind: Category | Literal[""] = "",
) -> Response:
    everything = browse(service, grant)
    found = [
        item
        for item in (_search(service, grant, everything, q) if q.strip() else everything)
        if kind in ("", item.category) and _is_shown(item, show)
    ]
    if not q.strip():
        found.sort(key=lambda item: list(wording.CATEGORIES).index(item.category))
    return render(
        request,
        "memory.html",
        shown=paging.page(found),
        filters={"q": q.strip(), "show": show, "kind": kind},
        has_any=bool(everything),
        waiting=waiting_count(everything),
        settings=service.settings.get(grant.learner_id, grant=grant),
    )


def waiting_count(items: list[MemoryItem]) -> int:
    return sum(item.status in (Status.PENDING, Status.DISPUTED) for item in items)


def _search(service: Service, grant: Grant, everything: list[MemoryItem], query: str) -> list[MemoryItem]:
    """The library ranks only what is in use, and the learner looks for the rest too."""
    by_wording = [item for item in everything if fold(query.strip()) in fold(item.content)]
    found = [*by_wording, *service.search_memories(query, grant=grant, limit=MAX_PAGE)]
    return list({item.memory_id: item for item in found}.values())


def _is_shown(item: MemoryItem, show: Shown) -> bool:
    if show == "past":
        return item.status not in CURRENT
    return item.status in CURRENT and show in ("", wording.mark(item).kind)


@router.get("/inbox")
def inbox(request: Request, service: Service, grant: Record) -> Response:
    everything, disputes = browse(service, grant), service.get_disputes(grant=grant)
    paired = {dispute.disputed.memory_id for dispute in disputes}
    alone = [i for i in everything if i.status in (Status.PENDING, Status.DISPUTED) and i.memory_id not in paired]
    return render(request, "inbox.html", disputes=disputes, pending=alone, waiting=waiting_count(everything))


@router.get("/add")
def add_page(request: Request, _: Record) -> Response:
    return render(request, "memory_add.html")


@router.post("/add")
def add(request: Request, voice: RecordVoice, content: Text = "", category: Text = "", subject: Text = "") -> Response:
    try:
        item = voice.add(NewMemory(content=content, category=category, subject=subject))
    except REFUSALS as error:
        return render(request, "memory_add.html", refused=error)
    return go(request, "memory/item", "Saved.", id=item.memory_id)


@router.get("/item")
def item_page(request: Request, voice: RecordVoice, memory_id: MemoryId) -> Response:
    return _item(request, voice, memory_id)


def _item(request: Request, voice: Voice, memory_id: str, refused: Exception | None = None) -> Response:
    versions = voice.service.get_version_history(memory_id, grant=voice.grant)
    item, related = versions[-1], {}
    links = {"It replaced": item.supersedes, "Replaced by": item.superseded_by, "Disagrees with": item.conflicts_with}
    for phrase, other_id in links.items():
        if other_id:
            with suppress(NotFound):
                related[phrase] = voice.service.get_memory(other_id, grant=voice.grant)
    return render(request, "memory_item.html", refused=refused, item=item, versions=versions, related=related)


@router.post("/correct")
def correct(
    request: Request, voice: RecordVoice, memory_id: MemoryId, version: Number, content: Text = "", reason: Text = ""
) -> Response:
    try:
        item = voice.correct(memory_id, content, reason.strip() or None, version)
    except REFUSALS as error:
        return _item(request, voice, memory_id, error)
    return go(request, "memory/item", "Changed. The old wording is in its history.", id=item.memory_id)


@router.post("/restore")
def restore(
    request: Request, voice: RecordVoice, memory_id: MemoryId, version: Annotated[int, Query(ge=1)]
) -> Response:
    item = voice.restore(memory_id, version, "An earlier version was brought back.")
    return go(request, "memory/item", "Brought back.", id=item.memory_id)


@router.post("/confirm")
def confirm(request: Request, voice: RecordVoice, memory_id: MemoryId) -> Response:
    voice.confirm(memory_id)
    return redirect(request, came_from(request), "Confirmed. Tutors can use it now.")


@router.post("/reject")
def reject(request: Request, voice: RecordVoice, memory_id: MemoryId) -> Response:
    before = voice.service.get_memory(memory_id, grant=voice.grant)
    voice.reject(memory_id)
    # Restoring puts a memory into use, so it is no undo for one that was not.
    undo = Viewer(request).link("memory/restore", id=memory_id, version=before.version)
    text = "Marked “not me”. No tutor will use it."
    return redirect(request, came_from(request), text, undo=undo if before.status is Status.ACTIVE else None)


@router.post("/hide")
def hide(
    request: Request, service: Service, grant: Record, memory_id: MemoryId, hidden: Annotated[bool, Form()]
) -> Response:
    service.restrict_memory(memory_id, grant=grant, restricted=hidden)
    return go(request, "memory/item", "Hidden from tutors." if hidden else "No longer hidden.", id=memory_id)


@router.get("/erase")
def erase_page(request: Request, service: Service, grant: Record, memory_id: MemoryId) -> Response:
    return render(request, "memory_erase.html", item=service.get_memory(memory_id, grant=grant))


@router.post("/erase")
def erase(request: Request, service: Service, grant: Record, memory_id: MemoryId) -> Response:
    return render(request, "receipt.html", receipt=service.erase_memory(memory_id, grant=grant))
