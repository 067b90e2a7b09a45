"""What every template knows of whoever is looking: `page`."""

from datetime import date, datetime, tzinfo
from functools import cache, cached_property
from typing import NamedTuple
from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Request

from api.pages.frame.sessions import csrf_token
from learner_memory._base.validation import as_utc
from learner_memory._identity.accounts import Account, Role
from learner_memory.service import parts_of

_zones = cache(available_timezones)


class Tab(NamedTuple):
    name: str
    """Its path under /app, its icon, and the `section` that a template sets."""
    label: str


_RECORD = (Tab("memory", "Memory"), Tab("progress", "Progress"), Tab("sharing", "Sharing"), Tab("settings", "Settings"))
TABS = {
    Role.LEARNER: (Tab("chat", "Chat"), *_RECORD),
    Role.GUARDIAN: (Tab("family", "Family"), Tab("account", "Account")),
    Role.TEACHER: (Tab("class", "Class"), Tab("account", "Account")),
    Role.ADMIN: (Tab("tutors", "Tutors"), Tab("metrics", "Metrics"), Tab("account", "Account")),
}


class Viewer:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.account: Account | None = getattr(request.state, "account", None)
        self.ward: str | None = getattr(request.state, "ward", None)
        """The learner whose record a guardian has open."""

    @property
    def own(self) -> bool:
        return self.account is None or self.account.role is Role.LEARNER

    @property
    def tabs(self) -> tuple[Tab, ...]:
        if self.account is None:
            return ()
        return (TABS[Role.GUARDIAN][0], *_RECORD) if self.ward else TABS[self.account.role]

    @cached_property
    def csrf(self) -> str:
        return csrf_token(self._request)

    def link(self, path: str, **query: object) -> str:
        """A page's address. It names a guardian's learner, so that two tabs can hold two records."""
        given = {name: value for name, value in {**query, "learner": self.ward}.items() if value not in (None, "", [])}
        return f"/app/{path}" + f"?{urlencode(given, doseq=True)}" * bool(given)

    def sent(self, name: str, otherwise: str = "") -> str:
        """What was typed into a form that was refused."""
        value = getattr(self._request.state, "form", {}).get(name, otherwise)
        return value if isinstance(value, str) else otherwise

    def ticked(self, name: str, value: str, otherwise: bool) -> bool:
        form = getattr(self._request.state, "form", None)
        return otherwise if form is None else value in form.getlist(name)

    @cached_property
    def now(self) -> datetime:
        return as_utc(parts_of(self._request.app.state.service).clock())

    @cached_property
    def _zone(self) -> tzinfo | None:
        """The script puts the browser's in a cookie. Without it, the server's."""
        name = unquote(self._request.cookies.get("plm_zone", ""))
        return ZoneInfo(name) if name and name in _zones() else None

    def local(self, moment: datetime) -> datetime:
        try:
            return moment.astimezone(self._zone)
        except (OverflowError, ValueError, OSError):  # an imported file may name the year 1
            return moment

    def date(self, moment: date) -> str:
        day = self.local(moment) if isinstance(moment, datetime) else moment
        return f"{day.day} {day:%b}" + f" {day.year}" * (day.year != self.local(self.now).year)

    def day(self, moment: datetime) -> str:
        ago = (self.local(self.now).date() - self.local(moment).date()).days
        return {0: "today", 1: "yesterday", -1: "tomorrow"}.get(ago) or self.date(moment)

    def time(self, moment: datetime) -> str:
        return f"{self.day(moment)}, {self.local(moment):%H:%M}"
