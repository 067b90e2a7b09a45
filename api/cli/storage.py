"""Backups, tables and the doctor. These must work when the store does not open."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Typer

from api.cli.common import open_service

commands = Typer()


@commands.command()
def backup(file: Annotated[str, Argument(metavar="FILE", help="A path, or s3://BUCKET/KEY.")] = "") -> None:
    """Save the whole store to a file, and check it."""
    from learner_memory._base.config import Config
    from learner_memory._base.validation import counted
    from learner_memory._gate import backups

    config, name = Config.from_env(), f"learner-memory-{datetime.now(UTC):%Y%m%d-%H%M%S}.jsonl.gz"
    target = file or (f"s3://{config.s3_bucket}/backups/{name}" if config.s3_bucket else name)
    rows = backups.back_up(config, target)
    key = "but not the key: keep that too" if config.secret_key or config.secret_id else "and the key"
    print(f"Saved and checked {counted(rows, 'row')}: {target}\nIt holds every record unencrypted, {key}.")


@commands.command()
def restore_backup(file: Annotated[str, Argument(metavar="FILE", help="A path, or s3://BUCKET/KEY.")]) -> int:
    """Load a backup into an empty store, on any backend."""
    from learner_memory._base.config import Config
    from learner_memory._base.validation import counted
    from learner_memory._gate import backups

    config = Config.from_env()
    rows = backups.restore(config, file)
    print(f"Restored {counted(rows, 'row')} to {config.store_name}, and read them back.")
    check = open_service().audit_log.verify()
    print(*check.problems or [f"The audit chains verify, with {check.entries:,} entries."], sep="\n")
    print("What was erased or revoked after the backup was made is back. Do that again.")
    return int(not check.ok)


@commands.command()
def create_tables() -> None:
    """Make the store's table, if it is not there."""
    from learner_memory._base.config import Config
    from learner_memory._gate import backups

    config = Config.from_env()
    backups.create_tables(config)
    print(f"Ready: {config.store_name}.")


@commands.command()
def doctor() -> int:
    """Check the configuration, storage, audit chains and model."""
    from api.cli.doctor import check_everything

    return check_everything()
