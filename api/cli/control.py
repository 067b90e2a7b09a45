"""`learner-memory erase`, `settings`, `restrict`, `preview`, `recipients`, `metrics` and `webhooks`."""

import sys
from argparse import Namespace

from api.cli.display import console, local_time, memory_table, print_json, table
from api.cli.grants import viewpoint
from api.cli.memories import named_memory
from learner_memory._base.validation import counted
from learner_memory._control.erasure.job import Receipt
from learner_memory._control.oversight import Rate
from learner_memory._identity.accounts import BY_LEARNER, AccountRows
from learner_memory._sources import LEGEND
from learner_memory.errors import InvalidInput, NotFound
from learner_memory.service import PortableMemoryService, parts_of


def erase(service: PortableMemoryService, arguments: Namespace) -> None:
    learner_id, owner = arguments.learner, service.grants.owner(arguments.learner)
    if not (
        service.has_record(learner_id)
        or AccountRows(parts_of(service).gate.documents).pointed_at(BY_LEARNER, learner_id)
    ):
        raise NotFound(f"There is no record or account for {learner_id!r}. Check the id; its case matters.")
    if arguments.memory is not None and arguments.keep_account:
        raise InvalidInput("Give either --memory or --keep-account.")
    if arguments.memory is not None:
        item = service.get_memory(service.find_id(arguments.memory, grant=owner), grant=owner)
        _confirm(arguments, f'"{item.content}" and its history')
        receipt = service.erase_memory(item.memory_id, grant=owner)
    elif arguments.keep_account:
        _confirm(arguments, f"every memory, lesson and answer of {learner_id!r}")
        receipt = service.clear_memories(grant=owner)
    else:
        _confirm(arguments, f"everything about {learner_id!r}, with their grants and account")
        receipt = service.erase_learner(learner_id, grant=owner)
    service.notifications.deliver()
    print(receipt.model_dump_json(indent=2) if arguments.json else _receipt_text(receipt))


def _confirm(arguments: Namespace, what: str) -> None:
    if arguments.yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInput(f"This would erase {what}, for good. Add --yes to go ahead.")
    print(f"Erase {what}? This cannot be undone. Type yes: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise InvalidInput("Nothing was erased.")


def _receipt_text(receipt: Receipt) -> str:
    erased = (
        f"{counted(receipt.memories, 'memory', 'memories')}, {counted(receipt.turns, 'past turn')} "
        f"and {counted(receipt.threads_deleted, 'thread')}"
    )
    lines = [f"Erased {erased}.", f"Receipt {receipt.receipt_id}, {local_time(receipt.at)}.", "It cannot reach:"]
    lines += (f"- {place}" for place in receipt.cannot_reach)
    if receipt.threads_left:
        lines.append(f"Delete these threads where they are kept: {' '.join(receipt.threads_left)}")
    return "\n".join(lines)


def settings(service: PortableMemoryService, arguments: Namespace) -> None:
    switches = {name: getattr(arguments, name) for name in ("memory", "preferences", "facts")}
    changes = {f"{name}_enabled": value == "on" for name, value in switches.items() if value}
    if changes or arguments.retention_days is not None:
        owner = service.grants.owner(arguments.learner)
        service.settings.update(arguments.learner, **changes, retention_days=arguments.retention_days, grant=owner)
    if arguments.hold:
        service.settings.hold(arguments.learner, arguments.hold == "on")
    found = service.settings.get(arguments.learner)
    if arguments.json:
        print(found.model_dump_json(indent=2))
        return
    for name in switches:
        print(f"{name.capitalize()}: {'on' if getattr(found, f'{name}_enabled') else 'off'}")
    limit = counted(found.retention_days, "day") if found.retention_days else "no limit of the learner's own"
    print(f"Retention: {limit}{', paused by a hold' * found.on_hold}")


def restrict(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    item = service.restrict_memory(memory_id, grant=owner, restricted=not arguments.lift)
    print(f"Now {item.status}: {item.content}")


def preview(service: PortableMemoryService, arguments: Namespace) -> None:
    owner, grant = service.grants.owner(arguments.learner), viewpoint(service, arguments)
    found = service.oversight.preview(grant=owner, grant_id=grant.grant_id, query=arguments.message)
    if arguments.json:
        print(found.model_dump_json(indent=2))
    elif found.problem:
        print(found.problem)
    else:
        console().print(memory_table(found.memories))
        console().print(LEGEND, style="dim")
        print(f"Hidden from it: {found.withheld}. Past lessons that it can read: {found.episodes}.")
        print(f"\nIts prompt would hold:\n{found.prompt_block or 'Nothing.'}")


def recipients(service: PortableMemoryService, arguments: Namespace) -> None:
    found = service.oversight.recipients(grant=service.grants.owner(arguments.learner))
    if arguments.json:
        print_json(found)
        return
    rows = [
        (r.agent_id, ", ".join(r.purposes), len(r.memory_ids), len(r.episode_ids), r.exports, local_time(r.last_at))
        for r in found
    ]
    headings = ("Who", "Purposes", "Memories", "Lessons", "Exports", "Last")
    console().print(table(headings, rows) if rows else "Nobody has received anything.")


def metrics(service: PortableMemoryService, arguments: Namespace) -> None:
    found = service.oversight.metrics(grant=service.grants.owner(arguments.learner) if arguments.learner else None)
    if arguments.json:
        print(found.model_dump_json(indent=2))
        return
    rates: dict[str, Rate] = {"Withheld from agents' reads": found.withheld}
    rates |= {f"Corrected, of {name}": rate for name, rate in found.corrected_by_source.items()}
    rates |= {f"Corrected, of those by {name}": rate for name, rate in found.corrected_by_agent.items()}
    rates |= {"Guesses that survive": found.guesses_surviving, "Stale for 90 days": found.stale}
    rows: list[tuple[object, ...]] = [(n, r.count, r.of, f"{r.rate or 0:.0%}" * bool(r.of)) for n, r in rates.items()]
    rows += [("Open disputes", found.open_disputes), *((f"Refused: {n}", c) for n, c in found.refusals.items())]
    console().print(table(("Measure", "Count", "Of", "Share"), rows))


def webhooks(service: PortableMemoryService, arguments: Namespace) -> None:
    if len(arguments.words) != {"list": 0, "add": 2, "remove": 1}[arguments.action]:
        raise InvalidInput("Use: webhooks list, webhooks add AGENT URL, or webhooks remove ID.")
    if arguments.action == "add":
        made = service.notifications.register_webhook(*arguments.words)
        print(f"Its signing secret, shown only now: {made.secret}")
    elif arguments.action == "remove":
        service.notifications.remove_webhook(*arguments.words)
    rows = [(hook.webhook_id, hook.agent_id, hook.url, hook.waiting) for hook in service.notifications.webhooks()]
    console().print(table(("Id", "Agent", "Address", "Waiting"), rows) if rows else "There are no webhooks.")
