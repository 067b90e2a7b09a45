"""`learner-memory list`, `history`, `correct` and `restore`."""

import sys
from argparse import Namespace

from api.cli.display import console, history_table, memory_table, print_json, table
from api.cli.grants import viewpoint
from learner_memory._sources import LEGEND
from learner_memory.errors import NotFound
from learner_memory.grants import Grant
from learner_memory.service import PortableMemoryService


def list_memories(service: PortableMemoryService, arguments: Namespace) -> None:
    grant = viewpoint(service, arguments)
    if arguments.search:
        items = service.search_memories(arguments.search, grant=grant, limit=50)
    else:
        items = service.get_profile(grant=grant, as_of=arguments.as_of).memories
    if arguments.json:
        print_json(items)
    elif items:
        console().print(memory_table(items))
        console().print(LEGEND, style="dim")
    elif arguments.search or arguments.agent or arguments.as_of:
        print("No memory matches.", file=sys.stderr)
    else:
        print(f"Nothing is remembered about {arguments.learner!r}. Check the id, or start a chat.", file=sys.stderr)


def history(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    versions = service.get_version_history(memory_id, grant=owner)
    if arguments.json:
        print_json(versions)
    else:
        console().print(history_table(versions))


def correct(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    item = service.correct_memory(memory_id, arguments.content, arguments.reason, grant=owner)
    print(f"Version {item.version}: {item.content}")


def restore(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    item = service.restore_version(memory_id, arguments.version, grant=owner, reason=arguments.reason)
    print(f"Version {item.version}: {item.content}")


def why(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    print(service.explain(memory_id, grant=owner))


def confirm(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    print(f"Confirmed: {service.confirm_memory(memory_id, grant=owner).content}")


def reject(service: PortableMemoryService, arguments: Namespace) -> None:
    memory_id, owner = named_memory(service, arguments)
    print(f"Rejected: {service.reject_memory(memory_id, grant=owner, reason=arguments.reason).content}")


def graph(service: PortableMemoryService, arguments: Namespace) -> None:
    found = service.get_entity_graph(grant=service.grants.owner(arguments.learner))
    if arguments.json:
        print(found.model_dump_json(indent=2))
        return
    rows = (
        (
            entity.name,
            entity.kind,
            ", ".join(dict.fromkeys(edge.relation for edge in found.relations if edge.target == entity.id)),
            "; ".join(f"{name}: {', '.join(values)}" for name, values in entity.properties.items()),
        )
        for entity in found.entities
    )
    console().print(table(("Name", "Kind", "Relation", "Properties"), rows))


def named_memory(service: PortableMemoryService, arguments: Namespace) -> tuple[str, Grant]:
    """The full id of the memory that the arguments name, and its learner's own grant."""
    if arguments.learner is not None:
        owner = service.grants.owner(arguments.learner)
        return service.find_id(arguments.memory_id, grant=owner), owner
    try:
        item = service.get_version_history(arguments.memory_id)[-1]
    except NotFound:
        raise NotFound("There is no memory with that id. To use a short id, add --learner ID.") from None
    return item.memory_id, service.grants.owner(item.learner_id)
