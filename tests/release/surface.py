"""Prints the public surface of the installed package as JSON: `surface.py [SNAPSHOT]`.

With a snapshot it looks up the names and commands in that, wherever they are defined now. Without, it finds them,
which is how the snapshot was made from the release's wheel.

Each entry is a list of arguments, fields or flags. `*name` has no position, and `name=` may be left out.
"""

import ast
import dataclasses
import enum
import inspect
import io
import json
import re
import sys
import typing
from contextlib import redirect_stdout, suppress
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

LIBRARY = "service schema scopes grants store errors properties mastery worker nodes middleware providers"
MODULES = [
    *(f"memory.{name}" for name in LIBRARY.split()),
    *(f"graph.{name}" for name in ("server", "agents.base", "agents.math_tutor", "agents.writing_coach")),
]
ALSO_DOCUMENTED = ["api.main:create_app", "api.web.logs:log_as_json", "graph.auth:auth", "graph.agentcore:main"]
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).split(".")[0] in ("api", "graph", "memory", "learner_memory")


def defined_in(module_name):
    module = import_module(module_name)
    names = list(getattr(module, "__all__", ()))
    for node in ast.parse(inspect.getsource(module)).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        names += (getattr(target, "id", getattr(target, "name", "_")) for target in targets)
    return [f"{module_name}:{name}" for name in names if not name.startswith("_") and name != "log"]


def arguments(function):
    found = []
    for one in inspect.signature(function).parameters.values():
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            found.append("*(more)=" if one.kind is one.VAR_POSITIONAL else "*(keywords)=")
        elif one.name != "self" and not one.name.startswith("_"):
            found.append("*" * (one.kind is one.KEYWORD_ONLY) + one.name + "=" * (one.default is not one.empty))
    return found


def fields(kind):
    if issubclass(kind, BaseModel):
        return [f"*{name}{'=' * (not field.is_required())}" for name, field in kind.model_fields.items()]
    if issubclass(kind, enum.Enum):
        return [f"*{member.name}:{member.value}=" for member in kind]
    if hasattr(kind, "__required_keys__"):  # a TypedDict, of either make
        return [f"*{name}{'=' * (name not in kind.__required_keys__)}" for name in kind.__annotations__]
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        return arguments(kind)
    return arguments(kind.__init__) if is_ours(kind.__init__) else []


def classes_in(hint):
    if inspect.isclass(hint) and is_ours(hint):
        yield hint
    for part in typing.get_args(hint):
        yield from classes_in(part)


def members(kind):
    ours = (name for base in kind.__mro__ if is_ours(base) for name in vars(base))
    return [name for name in dict.fromkeys(ours) if not name.startswith(("_", "model_"))]


def describe(name, thing):
    if inspect.isclass(thing) and is_ours(thing):
        yield name, fields(thing)
        if issubclass(thing, Exception):
            yield f"{name} is a", [f"*{base.__name__}=" for base in thing.__mro__[1:]]
        for member in () if issubclass(thing, enum.Enum | tuple) else members(thing):
            yield from describe(f"{name}.{member}", getattr(thing, member, None))
    elif inspect.isfunction(thing) or inspect.ismethod(thing):
        yield name, arguments(thing)
        # What a call returns is public by its attributes, whatever its class is called.
        for kind in classes_in(inspect.signature(thing).return_annotation):
            held = [one.strip("*=") for one in fields(kind)] if issubclass(kind, BaseModel | tuple) else []
            yield f"{name} returns", [f"*{one}=" for one in dict.fromkeys([*held, *members(kind)])]
            break
    else:
        yield name, []


def library(names):
    for name in names:
        module, attribute = name.split(":")
        with suppress(ImportError, AttributeError):  # the comparison reports it as gone
            yield from describe(name, getattr(import_module(module), attribute))


def parts(service):
    for name in dir(service):
        if not name.startswith("_") and not inspect.ismethod(part := getattr(service, name)):
            yield f"service.{name}", []
            for member in members(type(part)):
                yield from describe(f"service.{name}.{member}", getattr(part, member))


def help_of(main, *words):
    sys.argv = ["learner-memory", *words, "--help"]
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main()
    return re.sub(r"\x1b\[[\d;]*m", "", printed.getvalue())


def flags(text):
    """argparse leaves what is required unbracketed in the usage, and Typer marks it in the list."""
    usage = re.sub(r"\[[^]]*\]", "", text.strip().split("\n\n")[0])
    required = re.findall(FLAG, usage) + re.findall(rf"({FLAG}).*\[required\]", text)
    return [f"*{flag}{'=' * (flag not in required)}" for flag in dict.fromkeys(re.findall(FLAG, text))]


def commands(main, snapshot):
    pinned = [name.split()[1] for name in snapshot if name.startswith("command ")]
    for command in dict.fromkeys(pinned) or re.findall(r"(?m)^    ([a-z-]+)", help_of(main)):
        if text := help_of(main, command):
            yield f"command {command}", flags(text)
            # A choice may become a subcommand, so it only has to be named.
            name, listed = f"command {command} offers", ",".join(re.findall(r"{([a-z,]+)}", text))
            if words := dict.fromkeys(re.findall(r"\w+", " ".join(snapshot.get(name, [listed])))):
                yield name, [f"*{word}=" for word in words if re.search(rf"\b{word}\b", text)]


def routes(app):
    spec = app.openapi()

    def properties(holder):
        for content in holder.get("content", {}).values():
            schema = content.get("schema", {})
            schema = spec["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)
            yield from ((name, name in schema.get("required", ())) for name in schema.get("properties", ()))

    for route in iter_route_contexts(app.routes):
        path = route.path_format or route.original_route.path
        for method in sorted(route.methods or ["ANY"]):
            name = f"route {method} {re.sub(r'{[^}]*}', '{}', path)}"
            operation = spec["paths"].get(path, {}).get(method.lower(), {})
            taken = [(p["name"], p.get("required")) for p in operation.get("parameters", ()) if p["in"] != "path"]
            taken += properties(operation.get("requestBody", {}))
            yield name, [f"*{field}{'=' * (not required)}" for field, required in taken]
            for status, response in operation.get("responses", {}).items():
                if status.startswith("2"):
                    yield f"{name} answers {status}", [f"*{field}=" for field, _ in properties(response)]


def surface(snapshot):
    package = distribution("portable-learner-memory")
    assert Path(import_module("memory").__file__).parents[1] == package.locate_file(""), "not the wheel's code"
    names = [name for name in snapshot if re.fullmatch(r"[\w.]+:\w+", name)]
    yield from library(names or [*(name for module in MODULES for name in defined_in(module)), *ALSO_DOCUMENTED])
    service = import_module("memory.service").PortableMemoryService(embedder=None)
    yield from parts(service)
    yield from routes(import_module("api.main").create_app(service))
    for entry in package.entry_points:
        yield f"entry point {entry.group} {entry.name}", [] if callable(entry.load()) else ["not callable"]
    yield from commands(package.entry_points["learner-memory"].load(), snapshot)
    yield "python -m graph.agentcore", flags(help_of(import_module("graph.agentcore").main))


if __name__ == "__main__":
    found = dict(surface(json.loads(Path(sys.argv[1]).read_text()) if sys.argv[1:] else {}))
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(found[name])}" for name in sorted(found)) + "\n}")
