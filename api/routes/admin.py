"""Running the installation. Nothing here holds a learner's text."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field, StrictBool

from api.http.dependencies import Service, require
from api.http.paging import Page, Paging
from learner_memory._base.validation import Id, Value
from learner_memory._control.notifications import Webhook
from learner_memory._control.oversight import Metrics
from learner_memory._identity.accounts import Role
from learner_memory.errors import NotFound

router = APIRouter(prefix="/admin", tags=["admin"], dependencies=[Depends(require(Role.ADMIN))])


class NewWebhook(Value):
    agent_id: Id = Field(description="It gets this agent's notices.", examples=["science_app"])
    url: str = Field(max_length=2_000, description="https, or http on loopback.")


class HoldChange(Value):
    held: StrictBool


class Hold(BaseModel):
    learner_id: str
    held: bool


@router.get("/webhooks")
def list_webhooks(service: Service, paging: Paging) -> Page[Webhook]:
    return paging.page(service.notifications.webhooks())


@router.post("/webhooks", status_code=201)
def register_webhook(new: NewWebhook, service: Service) -> Webhook:
    """It is told of revocations, corrections and erasures. The signing `secret` is shown only now."""
    return service.notifications.register_webhook(new.agent_id, new.url)


@router.delete("/webhooks/{webhook_id}", status_code=204)
def remove_webhook(webhook_id: str, service: Service) -> None:
    service.notifications.remove_webhook(webhook_id)


@router.put("/holds/{learner_id:path}")
def set_hold(learner_id: str, change: HoldChange, service: Service) -> Hold:
    """A hold pauses purges by age. The learner sees it, and can still erase."""
    if not service.has_record(learner_id):  # a mistyped id would otherwise hold nothing, in silence
        raise NotFound("There is no record with that learner id. Check its spelling.")
    return Hold(learner_id=learner_id, held=service.settings.hold(learner_id, change.held).on_hold)


@router.get("/metrics")
def installation_metrics(service: Service) -> Metrics:
    """Counts over all records: how much was withheld, corrected, stale, disputed or refused."""
    return service.oversight.metrics()
