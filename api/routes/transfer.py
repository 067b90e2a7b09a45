"""Taking a record out, and bringing one in."""

from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from api.http.dependencies import LearnerId, RecordGrant, Service
from learner_memory import Grant, InvalidInput, SeveralPeople
from learner_memory._base.error_table import ApiError
from learner_memory._exchange.exporting import COLLEGE, EVERYTHING, TRANSFER
from learner_memory._exchange.importing import ImportReport
from learner_memory._exchange.writers import FORMATS

router = APIRouter(tags=["transfer"])

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*FORMATS]

_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}, "required": True}
_PEOPLE_SHOWN = 100


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"description": "The file.", "content": {kind.media_type: {} for kind in FORMATS.values()}}},
)
def export(
    service: Service,
    grant: RecordGrant,
    format: Format = "clr",
    purpose: Annotated[
        str | None, Query(description=f"`{EVERYTHING}`, `{TRANSFER}` or `{COLLEGE}`; for a teacher, their grant's.")
    ] = None,
) -> Response:
    """What the caller can see, as a file. It answers 404 when that is nothing."""
    return download(service, grant, format, purpose)


def download(service: Service, grant: Grant, format: Format, purpose: str | None) -> Response:
    extension = FORMATS[format].extension
    return Response(
        service.export(format, grant=grant, purpose=purpose),
        media_type=FORMATS[format].media_type,
        headers={"Content-Disposition": f'attachment; filename="learner-record-{format}.{extension}"'},
    )


async def _file(request: Request, _: LearnerId) -> bytes:
    """Read only once the caller is known."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidInput("Send the file itself as the body, not a form. With curl: --data-binary @FILE")
    return await request.body()


@router.post("/import", openapi_extra={"requestBody": _FILE})
def import_file(
    service: Service,
    learner_id: LearnerId,
    file: Annotated[bytes, Depends(_file)],
    dry_run: Annotated[bool, Query(description="Says what would happen, and stores nothing.")] = False,
    person: Annotated[str | None, Query(description="Which one is you, in a file about several people.")] = None,
) -> ImportReport:
    """Imports a file in any format that the library reads. Only the learner can, since a file speaks for them."""
    try:
        return service.import_file(file, grant=service.grants.owner(learner_id), person=person, dry_run=dry_run)
    except SeveralPeople as several:
        people = [{"person": person, "name": name} for person, name in several.people.items()][:_PEOPLE_SHOWN]
        message = "Say which of the file's people is you, with ?person=ID."
        raise ApiError(422, "several_people", message, people=people) from None
