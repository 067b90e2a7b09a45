"""An admin manages teachers' and admins' accounts, and no others."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends

from api.http.bodies import Body, NewPassword, Username
from api.http.dependencies import AccountBook, require
from api.http.paging import Page, Paging
from learner_memory._identity.accounts import STAFF, Account, Role
from learner_memory.errors import Conflict, NotFound

router = APIRouter(prefix="/admin/staff", tags=["staff"])

AsAdmin = Annotated[Account, Depends(require(Role.ADMIN))]


class NewStaff(Body):
    username: Username
    password: NewPassword
    role: Literal["teacher", "admin"]


@router.post("", status_code=201)
def add_staff(body: NewStaff, _: AsAdmin, accounts: AccountBook) -> Account:
    """The holder should change the password at once, since the admin knows it."""
    return accounts.create_staff(body.username, body.password, Role(body.role))


@router.get("")
def list_staff(_: AsAdmin, accounts: AccountBook, paging: Paging) -> Page[Account]:
    return paging.page(accounts.staff())


@router.delete("/{username}", status_code=204)
def remove_staff(username: str, admin: AsAdmin, accounts: AccountBook) -> None:
    """The grants that learners gave a teacher end with the account."""
    account = accounts.find(username)
    if account is None or account.role not in STAFF:
        raise NotFound("There is no teacher or admin with that name. List the staff to see their names.")
    if account.account_id == admin.account_id:
        raise Conflict("That is your own account. Delete it with DELETE /users/me.")
    accounts.remove(account)
