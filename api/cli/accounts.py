"""What only someone at the server's command line may do with accounts."""

import getpass
import sys
from argparse import Namespace

from api.cli.display import local_time
from api.cli.serve import require_server_extra
from api.services.accounts import Accounts
from learner_memory._identity.accounts import Account, Role
from learner_memory.errors import InvalidInput, NotFound
from learner_memory.service import PortableMemoryService


def create_staff(service: PortableMemoryService, arguments: Namespace) -> None:
    account = Accounts(service).create_staff(arguments.username, _new_password(), Role(arguments.role))
    print(f"Made the {account.role} account {account.username}.")


def link_code(service: PortableMemoryService, arguments: Namespace) -> None:
    made = Accounts(service).link_code(arguments.learner)
    print(made.code)
    record = "the record" if service.has_record(arguments.learner) else "a new, empty record named"
    print(
        f"Whoever registers with this link_code before {local_time(made.expires_at)} gets {record} "
        f"{arguments.learner!r}. It works once.",
        file=sys.stderr,
    )


def reset_password(service: PortableMemoryService, arguments: Namespace) -> None:
    accounts = Accounts(service)
    account = _named(accounts, arguments.username)
    accounts.reset_password(account, _new_password())
    print(f"Reset the password of {account.username} and signed them out. Their account shows that it was reset.")


def remove_account(service: PortableMemoryService, arguments: Namespace) -> None:
    accounts = Accounts(service)
    account = _named(accounts, arguments.username)
    accounts.remove(account)
    print(f"Removed the account {account.username}." + (" The record is kept." if account.learner_id else ""))


def note_holder(service: PortableMemoryService, learner_id: str) -> None:
    """Someone may have registered a name before the operator first uses it for a learner."""
    if account := Accounts(service).of_learner(learner_id):
        print(
            f"Note: the account {account.username}, registered {local_time(account.created_at)}, sees this record.",
            file=sys.stderr,
        )


def _named(accounts: Accounts, username: str) -> Account:
    if account := accounts.find(username):
        return account
    raise NotFound(f"There is no account named {username!r}. Check the spelling.")


def _new_password() -> str:
    """Never an argument, which other users and the shell's history would see."""
    require_server_extra()
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password, again = getpass.getpass("New password: "), getpass.getpass("Again: ")
    except EOFError:
        raise InvalidInput("No password was given. Nothing was changed.") from None
    if password != again:
        raise InvalidInput("The two passwords differ. Nothing was changed; try again.")
    return password
