"""One server and one Chromium for the whole folder. Tests share the store, so each makes its own people."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

PASSWORD = "three plain words"
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
_NO_LIMITS = {f"RATE_LIMIT{tier}": "off" for tier in ("", "_SIGN_IN", "_SIGN_IN_ADDRESS", "_REGISTER")}
_LOOPBACK_ONLY = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of 4")
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`CSP: ${event.violatedDirective} ${event.blockedURI}`))"""
_numbers = itertools.count(1)


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.server)


class Site:
    def __init__(self, app, url):
        self.app, self.url, self.password = app, url, PASSWORD
        self.service, self.accounts = app.state.service, app.state.accounts

    def person(self, role="learner", name=None):
        """A new account. A learner's `learner_id` names their record."""
        from learner_memory._identity.accounts import Role

        make = self.accounts.create_staff if role in ("teacher", "admin") else self.accounts.register
        return make(name or f"{role}{next(_numbers)}", PASSWORD, Role(role))

    def guardian_of(self, learner):
        guardian = self.person("guardian")
        self.accounts.guardians.accept(guardian, self.accounts.guardians.invite(learner).code)
        return guardian

    def owner(self, learner):
        return self.service.grants.owner(learner.learner_id)

    def say(self, learner, *messages, tutor="math_tutor"):
        """A lesson with the real tutor. Returns its last turn."""
        turn = None
        for message in messages:
            turn = self.app.state.conversations.turn(learner.learner_id, tutor, message, turn and turn.thread_id)
        return turn


@pytest.fixture(scope="package")
def site():
    from argon2 import PasswordHasher

    from api.http.settings import ServerSettings
    from api.main import create_app
    from demos.browsing import serving
    from learner_memory.service import PortableMemoryService

    cheap = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
    with PortableMemoryService(embedder=None) as service:
        app = create_app(service, ServerSettings.from_env(_NO_LIMITS).model_copy(update={"hasher": cheap}))
        with serving(app) as url:
            yield Site(app, url)


@pytest.fixture(scope="package")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else ["chromium", "chromium-browser", "chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH; install it, or set CHROMIUM to the program")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_LOOPBACK_ONLY)


@pytest.fixture
def open_page(site, chromium):
    """`open_page(account, "/app/memory")`: a phone, signed in. Other keywords go to Playwright's `new_context`.

    The test fails on a script error, a policy violation, a missing asset or a 5xx. A 4xx page is no fault.
    """
    contexts, faults = [], []

    def note(message):
        refused = _REFUSAL.match(message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            faults.append(f"{message.text} ({message.location['url']})")

    def open_page(account=None, path=None, *, desktop=False, **options):
        options = {"viewport": DESKTOP if desktop else PHONE, "reduced_motion": "reduce", **options}
        contexts.append(context := chromium.new_context(base_url=site.url, **options))
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("console", note)
        context.on("weberror", lambda thrown: faults.append(str(thrown.error)))
        if account:
            token = site.accounts.sign_in(account.username, PASSWORD)
            context.add_cookies([{"name": "plm_session", "value": token, "url": site.url, "httpOnly": True}])
        page = context.new_page()
        if path:
            page.goto(path)
        return page

    open_page.faults = faults
    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def sign_in():
    """`sign_in(page, account)` fills in the form that the page is showing."""

    def sign_in(page, account, password=PASSWORD):
        page.get_by_label("Username").fill(account.username)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()

    return sign_in


@pytest.fixture(scope="package")
def check_accessible():
    """`check_accessible(page)`: axe-core finds nothing serious in light or dark, and nothing scrolls sideways."""
    from axe_playwright_python.sync_playwright import Axe

    axe = Axe()

    def check(page):
        page.wait_for_load_state()
        found = []
        for scheme, rules in (("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            if not page.evaluate("'axe' in window"):
                page.evaluate(axe.axe_script)
            options = {"resultTypes": ["violations"], "preload": False, **rules}
            found += [
                f"{scheme}: {violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
                for violation in page.evaluate("async (options) => (await axe.run(options)).violations", options)
                if violation["impact"] in ("serious", "critical")
                for node in violation["nodes"]
            ]
        assert not found, f"{page.url}\n" + "\n".join(found)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} scrolls sideways"

    return check
