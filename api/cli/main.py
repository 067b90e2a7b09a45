"""Gathers the commands, and reads the command line."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

from typer import Typer, TyperException
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from api.cli import agents, learning, memories, privacy, server, storage, transfer
from api.cli.common import run

_SUBJECTS = {
    "Learning": learning,
    "Memories": memories,
    "Privacy": privacy,
    "Moving a record": transfer,
    "Agents and apps": agents,
    "The server and its accounts": server,
    "Storage": storage,
}
_FLAG = re.compile(r"-(?![\d.]+$)[^ =]+(=.*)?", re.DOTALL)  # "-3" and "-3 is my score" are values


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Adds to Typer's rules: a flag may be shortened, is never another's value, and a value may start with "-"."""
        known = {name: one for one in self.get_params(ctx) for name in (*one.opts, *one.secondary_opts)}
        flags: list[str] = []
        positionals: list[str] = []
        for word in (words := iter(args)):
            if word == "--":
                positionals += words
            elif not _FLAG.fullmatch(word):
                positionals.append(word)
            else:
                name, equals, value = word.partition("=")
                meant = [full for full in known if full.startswith(name)]
                name = meant[0] if len(meant) == 1 else name
                if not equals and not getattr(known.get(name), "is_flag", True):
                    equals, value = "=", next(words, "--")
                    if _FLAG.fullmatch(value):
                        ctx.fail(f"{name} needs a value.")
                flags.append(name + equals + value)
        return super().parse_args(ctx, [*flags, "--", *positionals])

    def invoke(self, ctx: Any) -> int:
        return run(partial(super().invoke, ctx))


class _BySubject(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for subject, named in groupby(self.commands.items(), lambda pair: getattr(pair[1], "rich_help_panel", "")):
            with formatter.section(subject):
                formatter.write_dl([(name.ljust(width), one.get_short_help_str(120)) for name, one in named])


def _app() -> Typer:
    app = Typer(
        cls=_BySubject,
        help="One learner, one record, many tutors. To begin: learner-memory chat --learner alice",
        epilog="For a command's flags: learner-memory COMMAND --help",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
        add_completion=False,
        rich_markup_mode=None,
    )
    for subject, module in _SUBJECTS.items():
        for command in module.commands.registered_commands:
            app.command(command.name, cls=_Command, rich_help_panel=subject)(command.callback)
    return app


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command that `argv` names, by default the process's own arguments, and returns its exit code."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if len(words[0]) > 2 and "--help".startswith(words[0]):
        words = ["--help"]
    group = get_group(_app())
    try:
        return int(group.main(words, prog_name="learner-memory", standalone_mode=False))
    except TyperException as error:
        command = f" {words[0]}" if words[0] in group.commands else ""
        cause = " ".join(error.format_message().split())
        print(
            f"Error: {cause}{'' if cause.endswith(('.', '?')) else '.'} See: learner-memory{command} --help",
            file=sys.stderr,
        )
        return 2
