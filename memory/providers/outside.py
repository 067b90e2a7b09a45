"""An outside provider as one agent may use it: through the learner's grant, under a pseudonym."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from memory.access.view import View
from memory.grants import Grant
from memory.observing import MAX_MESSAGE_LENGTH
from memory.providers import releases
from memory.providers.forgetting import Forgetting
from memory.providers.links import Link, Links
from memory.providers.protocol import Capability, MemoryWrite, Session
from memory.providers.runner import ProviderFailed, Runner, seconds_until
from memory.scopes import Scope
from memory.service import PortableMemoryService
from memory.settings import Settings

_TURNS_REMEMBERED = 128


class Consent(NamedTuple):
    grant: Grant
    agent: Scope
    """As the learner has left it."""
    link: Link
    settings: Settings


class Outside:
    """Each method decides and audits in the caller's thread, and leaves only the provider's own work to its runner."""

    def __init__(self, service: PortableMemoryService, agent_id: str, runner: Runner) -> None:
        self.runner = runner
        self._gate, self._observer = service._gate, service._observer
        self._agent_id = agent_id
        self._links = Links(self._gate, runner.name)
        self._forgetting = Forgetting(service, runner, self._links)
        self._asked: OrderedDict[tuple[str, str], tuple[Future[Any], float]] = OrderedDict()
        self._lock = threading.Lock()

    def ask(self, learner_id: str, session_id: str, message: str, turn_id: str, deadline: float) -> Callable[[], str]:
        """Begins the call, and returns what waits for it. Within one `turn_id` the provider is asked once."""
        consent = self._consent(learner_id, Capability.ENRICH)
        if consent is None:
            return str
        heard = self._observer.preview(message[:MAX_MESSAGE_LENGTH], consent.grant, None)
        states_something = bool(heard.candidates) or any(dropped.cause.is_private for dropped in heard.dropped)
        question = partial(releases.query, agent=consent.agent, message=message, states_something=states_something)
        if (query := self._gate.read(consent.grant, "provider_query", question)) is None:
            return str
        call = partial(self.runner.call, Capability.ENRICH, "enrich_turn", self._session(consent, session_id), query)
        with self._lock:
            key = (consent.link.pseudonym, self._gate.keyring.digest("asked", session_id, turn_id, message))
            answer, deadline = self._asked.get(key) or (self.runner.begin(call, deadline), deadline)
            if turn_id:
                self._asked[key] = (answer, deadline)
            if len(self._asked) > _TURNS_REMEMBERED:
                self._asked.popitem(last=False)

        def wait() -> str:
            text = answer.result(seconds_until(deadline)) or ""
            if not isinstance(text, str):
                raise ProviderFailed(f"Its enrich_turn returned {type(text).__name__}, and must return text.")
            return text if self._stands(consent) else ""

        return wait

    def send_memories(self, learner_id: str, session_id: str, memory_ids: Sequence[str]) -> None:
        consent = self._consent(learner_id, Capability.WRITES)
        if consent is None:
            return
        choose = partial(releases.writes, agent=consent.agent, link=consent.link, memory_ids=memory_ids)
        if not any(self._gate.glance(consent.grant, choose)):
            return
        put, deleted = self._gate.read(consent.grant, "provider_write", choose)
        self._links.update(self._partition(consent), consent.link, lambda link: link.holding(put, deleted))
        for write in (
            *(MemoryWrite("delete", memory_id) for memory_id in deleted),
            *(MemoryWrite("put", m.memory_id, m.content, m.category, m.subject, m.source_type) for m in put),
        ):
            send = partial(self._send, consent, session_id, Capability.WRITES, "on_memory_write", write)
            self.runner.enqueue(learner_id, send)

    def send_turn(self, learner_id: str, session_id: str, turn_ids: Collection[str]) -> None:
        if send := self._turns(learner_id, session_id, turn_ids, Capability.TURNS, "on_turn_complete"):
            self.runner.enqueue(learner_id, send)

    def compress(
        self, learner_id: str, session_id: str, turn_ids: Collection[str], deadline: float
    ) -> Callable[[], str]:
        send = self._turns(learner_id, session_id, turn_ids, Capability.COMPRESS, "on_compress")
        done = self.runner.begin(send, deadline) if send else None
        return lambda: (done and done.result(seconds_until(deadline))) or ""

    def _turns(
        self, learner_id: str, session_id: str, ids: Collection[str], capability: Capability, hook: str
    ) -> Callable[[], None] | None:
        consent = self._consent(learner_id, capability)
        if consent is None or self._agent_id not in consent.grant.scope.episodes_of:
            return None
        # Older turns would teach it again what it was told to forget.
        since = consent.link.since if capability is Capability.COMPRESS else None
        choose = partial(releases.turns, agent_id=self._agent_id, session_id=session_id, ids=ids, since=since)
        messages, memories = self._gate.read(consent.grant, "provider_turns", choose)
        self._links.update(self._partition(consent), consent.link, lambda link: link.having_seen(memories))
        return partial(self._send, consent, session_id, capability, hook, messages) if messages else None

    def _send(self, consent: Consent, session_id: str, capability: Capability, hook: str, payload: object) -> None:
        """The learner may act while this waits its turn, or while the provider works on it."""
        self.runner.start()
        if not self._stands(consent):
            return
        try:
            self.runner.call(capability, hook, self._session(consent, session_id), payload)
        finally:
            if not self._stands(consent, whatever_the_switches=True):
                self._links.forget_again(self._partition(consent), consent.link)
                self._forgetting.carry_out(self._partition(consent))

    def _consent(self, learner_id: str, capability: Capability) -> Consent | None:
        def work(view: View) -> Consent | None:
            grants = self._links.grants(view, self._agent_id) if view.settings.memory_enabled else None
            link = grants and self._links.open(view, self._agent_id)
            return Consent(grants[0], grants[1].scope, link, view.settings) if grants and link else None

        return None if self.runner.lacks(capability) else self._gate.peek(learner_id, work)

    def _stands(self, consent: Consent, *, whatever_the_switches: bool = False) -> bool:
        def work(view: View) -> bool:
            live = [link.pseudonym for link in self._links.review(view, "changed").links]
            return consent.link.pseudonym in live and (whatever_the_switches or view.settings == consent.settings)

        return self._gate.peek(consent.grant.learner_id, work)

    def _session(self, consent: Consent, session_id: str) -> Session:
        pseudonym = consent.link.pseudonym
        return Session(pseudonym, self._agent_id, self._gate.keyring.digest("session", pseudonym, session_id))

    def _partition(self, consent: Consent) -> str:
        return self._gate.directory.partition(consent.grant.learner_id).name
