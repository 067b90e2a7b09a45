"""`learner-memory export`, `import` and `verify`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress as Bar

from api.cli.display import console, table
from api.cli.grants import viewpoint
from learner_memory._base.validation import Progress, printable
from learner_memory._exchange.importing import FileCheck, ImportReport
from learner_memory._exchange.readers import MAX_FILE_BYTES
from learner_memory.errors import InvalidInput, SeveralPeople
from learner_memory.service import PortableMemoryService

_LONG_WORK = 100


def export(service: PortableMemoryService, arguments: Namespace) -> None:
    purpose = arguments.purpose and arguments.purpose.lower().replace("-", "_")
    purpose = "college_application" if purpose == "college" else purpose
    with _progress("Signing") as progress:
        text = service.export(arguments.format, grant=viewpoint(service, arguments), purpose=purpose, progress=progress)
    sys.stdout.write(text)


def import_file(service: PortableMemoryService, arguments: Namespace) -> None:
    owner, data = service.grants.owner(arguments.learner), _read(arguments.file)
    run = partial(service.import_file, data, grant=owner, dry_run=arguments.dry_run)
    try:
        with _progress("Importing") as progress:
            report = run(person=arguments.person, progress=progress)
    except SeveralPeople as several:
        if not sys.stdin.isatty():
            raise InvalidInput(f"{several} Pass it as --person.") from None
        person = _ask_who(several.people)
        with _progress("Importing") as progress:
            report = run(person=person, progress=progress)
    if arguments.json:
        print(report.model_dump_json(indent=2))
    else:
        _print_report(report)


def verify(service: PortableMemoryService, arguments: Namespace) -> int:
    with _progress("Checking") as progress:
        check = service.verify_file(_read(arguments.file), progress=progress)
    print(check.model_dump_json(indent=2) if arguments.json else _describe(check))
    return int(check.status == "failed")


def _read(name: str) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    try:
        if name == "-":
            return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        with Path(name).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None


@contextmanager
def _progress(label: str) -> Iterator[Progress]:
    screen = Console(stderr=True)
    with Bar(console=screen, transient=True, disable=not screen.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(label, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=total >= _LONG_WORK)


def _ask_who(people: dict[str, str]) -> str:
    print("The file is about several people.", file=sys.stderr)
    choices = {str(number): person for number, person in enumerate(people, 1)}
    for number, person in choices.items():
        print(printable(f"  {number}. {people[person]} {person}"), file=sys.stderr)
    print("Which one is the learner? ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline().strip()
    if not answer:
        raise InvalidInput("Nobody was chosen, so nothing was imported. Run it again and give a number.")
    return choices.get(answer, answer)


def _describe(check: FileCheck) -> str:
    lines = [f"Format: {check.format}, with {check.memories} {'memory' if check.memories == 1 else 'memories'}"]
    signed = "Signed by" if check.status in ("valid", "expired") else "Claims to be signed by"
    lines += [f"Proof: {check.status}. {check.detail}", *(f"{signed}: {signer}" for signer in check.signers)]
    if check.trusted:
        lines.append("Trusted: yes")
    elif check.status == "failed":
        lines.append("Trusted: no. This file cannot be imported.")
    else:
        fix = " If you know the signer, add it to TRUSTED_ISSUERS." if check.status == "valid" else ""
        lines.append(
            f"Trusted: no. What is not verified comes in marked so, and its assessments count as guesses.{fix}"
        )
    return printable("\n".join(lines))


def _print_report(report: ImportReport) -> None:
    print(_describe(report.file))
    totals = f"{report.added} added, {report.merged} merged, {report.skipped} skipped."
    print(f"Dry run, so nothing was stored. It would be: {totals}" if report.dry_run else totals)
    if report.reasons:
        console().print(
            table(("Count", "Outcome", "Why"), ((r.count, r.outcome, printable(r.reason)) for r in report.reasons))
        )
