"""`learner-memory mcp`."""

import re
import sys
from argparse import Namespace
from importlib.util import find_spec

from graph._runtime.installed import TUTORS
from learner_memory._base.validation import utc_now
from learner_memory._gate.grant_rows import load_grants
from learner_memory._gate.policy import require_live
from learner_memory.errors import AccessDenied, InvalidInput
from learner_memory.grants import APP, Grant, GrantKind
from learner_memory.scopes import MODEST, Scope
from learner_memory.service import PortableMemoryService, parts_of

# No colon, which marks a person's id, and no dot, which marks an app that registered over OAuth.
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,59}")


def mcp(service: PortableMemoryService, arguments: Namespace) -> None:
    if not find_spec("mcp"):
        raise InvalidInput("This needs the mcp extra. Install it: pip install 'portable-learner-memory[mcp]'")
    from api.apps.mcp_tools import build_server

    learner, name = arguments.learner, arguments.agent.lower().removeprefix(APP)
    if not _NAME.fullmatch(name):
        raise InvalidInput("--agent takes up to 60 letters, digits, '_' and '-', and starts with a letter.")
    scope = _asked_for(name, arguments)
    if held := _held(service, learner, name):
        require_live(held, utc_now())
        _require_no_wider(held, scope, arguments)
    else:
        service.grants.issue_to_app(learner, scope)
        subjects = ", ".join(dict.fromkeys([*scope.allowed_subjects, "general"]))
        _say(
            f"Gave {scope.agent_id} a grant to {learner}'s record, as a STUDENT. It may "
            f"{'read and write' if scope.can_write else 'read'}: {', '.join(scope.allowed_categories)}; in: {subjects}."
            f"\nTo end it: learner-memory grants revoke {scope.agent_id} --learner {learner}"
        )

    def current() -> Grant:
        """Looked up for each call, so that a renewal takes effect without a restart."""
        if grant := _newest(service, learner, held.agent_id if held else scope.agent_id):
            return grant
        raise AccessDenied("The learner's record was erased, and this grant with it.")

    build_server(service, current).run()


def _held(service: PortableMemoryService, learner: str, name: str) -> Grant | None:
    if tutor := TUTORS.get(name.replace("-", "_")):
        return service.grants.default(learner, tutor.scope)
    return _newest(service, learner, APP + name) or _newest(service, learner, name)


def _newest(service: PortableMemoryService, learner: str, agent_id: str) -> Grant | None:
    """A revoked grant counts, so that starting the server again does not undo a revocation."""
    given = [
        grant for grant in parts_of(service).gate.read_bookkeeping(learner, load_grants) if grant.agent_id == agent_id
    ]
    standing = [grant for grant in given if grant.kind is GrantKind.DEFAULT] or given
    return max(reversed(standing), key=lambda grant: grant.revoked_at is None, default=None)


def _require_no_wider(held: Grant, asked: Scope, arguments: Namespace) -> None:
    """The options describe a first grant. Later they widen nothing, and must not seem to narrow anything."""
    limits = {
        "allowed_subjects": arguments.subjects,
        "allowed_categories": arguments.categories,
        "can_write": arguments.read_only,
    }
    limited = held.scope.replace(**{field: getattr(asked, field) for field, given in limits.items() if given})
    if not limited.covers(held.scope):
        raise InvalidInput(
            f"{held.agent_id} already has a grant that allows more than these options. Leave them out, or narrow it: "
            f"learner-memory grants narrow {held.agent_id}"
        )
    if not held.scope.covers(limited):
        _say(f"{held.agent_id} keeps the narrower grant that it has. For a wider one, use another --agent name.")


def _asked_for(name: str, arguments: Namespace) -> Scope:
    return Scope(
        agent_id=APP + name,
        allowed_subjects=_words(arguments.subjects),
        allowed_categories=_words(arguments.categories) or MODEST,
        can_write=not arguments.read_only,
    )


def _words(text: str | None) -> list[str]:
    return (text or "").lower().replace(",", " ").split()


def _say(text: str) -> None:
    print(text, file=sys.stderr)  # standard output carries the protocol
