"""`learner-memory backup`, `restore-backup` and `create-tables`. They open the store themselves."""

from argparse import Namespace

from learner_memory._base.config import Config
from learner_memory._base.validation import counted, utc_now
from learner_memory._gate import backups
from learner_memory.service import PortableMemoryService


def backup(arguments: Namespace) -> None:
    config, name = Config.from_env(), f"learner-memory-{utc_now():%Y%m%d-%H%M%S}.jsonl.gz"
    target = arguments.file or (f"s3://{config.s3_bucket}/backups/{name}" if config.s3_bucket else name)
    rows = backups.back_up(config, target)
    key = "but not the key: keep that too" if config.secret_key or config.secret_id else "and the key"
    print(f"Saved and checked {counted(rows, 'row')}: {target}\nIt holds every record unencrypted, {key}.")


def restore_backup(arguments: Namespace) -> int:
    config = Config.from_env()
    rows = backups.restore(config, arguments.file)
    print(f"Restored {counted(rows, 'row')} to {config.store_name}, and read them back.")
    with PortableMemoryService.from_env(extraction_model=None) as service:
        check = service.audit_log.verify()
    print(*check.problems or [f"The audit chains verify, with {check.entries:,} entries."], sep="\n")
    print("What was erased or revoked after the backup was made is back. Do that again.")
    return int(not check.ok)


def create_tables(_: Namespace) -> None:
    config = Config.from_env()
    backups.create_tables(config)
    print(f"Ready: {config.store_name}.")
