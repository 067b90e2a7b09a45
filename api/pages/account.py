"""One's password, and leaving."""

from fastapi import Request, Response

from api.http.dependencies import AccountBook, Limits
from api.pages.frame.notices import redirect
from api.pages.frame.problems import REFUSALS
from api.pages.frame.rendering import render
from api.pages.frame.routing import Text, page_router
from api.pages.frame.sessions import SIGN_IN, PageUser, end_session, start_session
from api.services.passwords import MIN_PASSWORD

router = page_router("/app/account")


@router.get("")
def account_page(request: Request) -> Response:
    return render(request, "account.html", shortest=MIN_PASSWORD)


@router.post("")
def change_password(
    request: Request, account: PageUser, accounts: AccountBook, limits: Limits, current: Text = "", new: Text = ""
) -> Response:
    try:
        limits.sign_in(request, account.username)
        token = accounts.change_password(account, current, new)
    except REFUSALS as error:
        return render(request, "account.html", refused=error, shortest=MIN_PASSWORD)
    response = redirect(request, "/app/account", "Your password is changed, and other devices are signed out.")
    start_session(request, response, token)
    return response


@router.get("/delete")
def delete_page(request: Request) -> Response:
    return render(request, "account_delete.html")


@router.post("/delete")
def delete(request: Request, account: PageUser, accounts: AccountBook, limits: Limits, password: Text = "") -> Response:
    try:
        limits.sign_in(request, account.username)
        receipt = accounts.delete(account, password)
    except REFUSALS as error:
        return render(request, "account_delete.html", refused=error)
    request.state.account = None
    if receipt:
        response: Response = render(request, "receipt.html", receipt=receipt)
    else:
        response = redirect(request, SIGN_IN, "Your account is deleted.")
    end_session(request, response)
    return response
