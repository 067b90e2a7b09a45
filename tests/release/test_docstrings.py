"""Every public call says what it is for."""

import inspect
from importlib import import_module

import pytest

import learner_memory

MODULES = "errors grants mastery middleware nodes properties providers schema scopes service store worker"
PUBLIC = ["learner_memory", *(f"learner_memory.{name}" for name in MODULES.split())]


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("learner_memory")


def undocumented(thing):
    """A method that overrides one of LangGraph's may inherit its docstring. A class needs its own."""
    if not callable(thing) or not is_ours(thing):
        return
    if not (thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)):
        yield thing.__qualname__
    for name, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
        member = member.fget if isinstance(member, property) else member
        if not name.startswith(("_", "model_")) and inspect.isroutine(member):
            yield from undocumented(member)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_module_documents_all_that_it_lists(name):
    module = import_module(name)
    assert [missing for listed in module.__all__ for missing in undocumented(getattr(module, listed))] == []


def test_the_parts_of_a_service_are_documented():
    service = learner_memory.PortableMemoryService(embedder=None)
    parts = [type(part) for name, part in vars(service).items() if not name.startswith("_")]
    assert [missing for part in parts for missing in undocumented(part)] == []
