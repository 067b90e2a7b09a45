"""`service.settings`."""

from .._gate.gate import Gate, Host
from .._gate.policy import Settings
from .._gate.transaction import Transaction
from .._gate.view import View
from ..grants import Grant

_MANAGE = "see or change their settings"


class LearnerSettings:
    """A learner's switches and retention limit. `grant` is the owner's grant; only the host may leave it out."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def get(self, learner_id: str, *, grant: Grant | None = None) -> Settings:
        """The settings of `learner_id`."""

        def work(view: View) -> Settings:
            view.require_owner(_MANAGE, learner_id)
            return view.settings

        return self._gate.read_unaudited(grant or Host(learner_id), work)

    def update(
        self,
        learner_id: str,
        *,
        memory_enabled: bool | None = None,
        preferences_enabled: bool | None = None,
        facts_enabled: bool | None = None,
        retention_days: int | None = None,
        grant: Grant | None = None,
    ) -> Settings:
        """Changes the settings that are given. `retention_days=0` removes the learner's own limit."""
        given = {
            "memory_enabled": memory_enabled,
            "preferences_enabled": preferences_enabled,
            "facts_enabled": facts_enabled,
            "retention_days": retention_days,
        }
        changes: dict[str, int | None] = {name: value for name, value in given.items() if value is not None}
        if retention_days == 0:
            changes["retention_days"] = None
        return self._change(learner_id, grant, changes)

    def hold(self, learner_id: str, held: bool = True) -> Settings:
        """Pauses purges by age while `held`. The learner can still erase."""
        return self._change(learner_id, None, {"on_hold": held})

    def _change(self, learner_id: str, grant: Grant | None, changes: dict[str, int | None]) -> Settings:
        def work(transaction: Transaction) -> Settings:
            transaction.require_owner(_MANAGE, learner_id)
            transaction.settings = transaction.settings.replace(**changes)
            transaction.event.details |= {name: int(value or 0) for name, value in changes.items()}
            return transaction.settings

        return self._gate.write(grant or Host(learner_id), "settings", work)
