"""The routers that the app includes."""

from fastapi import APIRouter

from api.pages import (
    account,
    admin,
    chat,
    classroom,
    entrance,
    family,
    graph,
    memory,
    progress,
    settings,
    sharing,
    transfer,
)
from api.pages.frame import assets

PAGES: tuple[APIRouter, ...] = (
    assets.router,
    entrance.router,
    chat.router,
    memory.router,
    graph.router,
    graph.sockets,
    progress.router,
    sharing.router,
    settings.router,
    transfer.router,
    account.router,
    family.router,
    classroom.router,
    admin.router,
    entrance.last,  # answers for any other address under /app, so it stays last
)
