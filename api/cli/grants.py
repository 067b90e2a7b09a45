"""`learner-memory grants`."""

from argparse import Namespace

from api.cli.display import console, local_time, print_json, table
from learner_memory._base.subjects import GENERAL
from learner_memory._base.validation import utc_now
from learner_memory.errors import InvalidInput, NotFound
from learner_memory.grants import Grant, GrantKind
from learner_memory.schema import Category
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService


def grants(service: PortableMemoryService, arguments: Namespace) -> None:
    owner = service.grants.owner(arguments.learner)
    narrows = (arguments.subjects, arguments.categories) != (None, None) or arguments.no_guesses or arguments.read_only
    if narrows and arguments.action != "narrow":
        raise InvalidInput("--subjects, --categories, --no-guesses and --read-only go with: grants narrow GRANT.")
    if arguments.action == "allow":
        _allow_provider(service, owner, arguments.target or "")
    elif arguments.action != "list":
        named = _named(service, owner, arguments.target)
        live = [grant for grant in named if grant.revoked_at is None] or named[-1:]
        if arguments.action == "renew":
            service.grants.renew(_standing(named).grant_id, grant=owner)
        elif arguments.action == "revoke":
            for grant in live:
                service.grants.revoke(grant.grant_id, grant=owner)
        else:
            for grant in live:
                service.grants.narrow(grant.grant_id, _narrowed(grant.scope, arguments), grant=owner)
    given = service.grants.list(arguments.learner, grant=owner)
    if arguments.json:
        print_json(given)
    elif given:
        console().print(
            table(("Id", "Agent", "Subjects", "Categories", "Guesses", "Writes", "State"), map(_row, given))
        )
    else:
        print(f"{arguments.learner!r} has given no grants. A tutor gets one in its first chat.")


def _allow_provider(service: PortableMemoryService, owner: Grant, name: str) -> None:
    from graph._runtime.installed import provider_on_offer

    scope = provider_on_offer(name)
    given = service.grants.list(owner.learner_id, grant=owner)
    if any(grant.agent_id == scope.agent_id for grant in given):
        raise InvalidInput(f"It has had a grant before. Give that again with: grants renew {scope.agent_id}")
    service.grants.issue(owner.learner_id, scope, grant=owner)


def viewpoint(service: PortableMemoryService, arguments: Namespace) -> Grant:
    """The learner's own grant, or with `--agent` that agent's."""
    owner = service.grants.owner(arguments.learner)
    return _standing(_named(service, owner, arguments.agent)) if arguments.agent else owner


def _named(service: PortableMemoryService, owner: Grant, name: str | None) -> list[Grant]:
    if not name:
        raise InvalidInput("Say which grant: give an agent's name or a grant's id after the action.")
    given = service.grants.list(owner.learner_id, grant=owner)
    if by_agent := [grant for grant in given if grant.agent_id in (name, name.replace("-", "_"))]:
        return by_agent
    by_id = [g for g in given if g.grant_id == name] or [g for g in given if g.grant_id.startswith(name)]
    if len(by_id) > 1:
        raise InvalidInput(f"Several grants have an id that starts with {name!r}. Give more of the id.")
    if not by_id:
        raise NotFound(f"{owner.learner_id!r} has given no grant to {name!r}. A tutor gets one in its first chat.")
    return by_id


def _standing(named: list[Grant]) -> Grant:
    return ([grant for grant in named if grant.kind is GrantKind.DEFAULT] or named)[-1]


def _narrowed(scope: Scope, arguments: Namespace) -> Scope:
    changes: dict[str, object] = {}
    if arguments.subjects is not None:
        subjects = _words(arguments.subjects)
        changes |= {"allowed_subjects": subjects, "include_general": GENERAL in subjects}
    if arguments.categories is not None:
        changes["allowed_categories"] = _words(arguments.categories)
    if arguments.no_guesses:
        changes["include_inferred"] = False
    if arguments.read_only:
        changes["can_write"] = False
    if not changes:
        raise InvalidInput("Say how to narrow it: --subjects, --categories, --no-guesses or --read-only.")
    return scope.replace(**changes)


def _words(text: str) -> list[str]:
    return [word.strip().lower() for word in text.split(",") if word.strip()]


def _row(grant: Grant) -> tuple[str, ...]:
    scope = grant.scope
    subjects = [name for name in scope.allowed_subjects if name != GENERAL] + [GENERAL] * scope.include_general
    categories = "all" if set(scope.allowed_categories) == set(Category) else ", ".join(scope.allowed_categories)
    flags = ("yes" if flag else "no" for flag in (scope.include_inferred, scope.can_write))
    return (grant.grant_id[:8], grant.agent_id, ", ".join(subjects), categories, *flags, _state(grant))


def _state(grant: Grant) -> str:
    if grant.revoked_at:
        return f"revoked {local_time(grant.revoked_at)}"
    if grant.expires_at:
        return f"{'until' if grant.expires_at > utc_now() else 'expired'} {local_time(grant.expires_at)}"
    return "active"
