"""Finds a provider by name, and runs its calls on daemon threads so that none can hold up a lesson."""

import asyncio
import inspect
import logging
import queue
import re
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from importlib.metadata import entry_points
from typing import Any, TypeVar

from .._base.validation import shorten
from ..errors import InvalidInput, PortableMemoryError
from ._protocol import Capability, MemoryProvider

GROUP = "portable_learner_memory.providers"
log = logging.getLogger("memory.providers")

T = TypeVar("T")
_Job = tuple[Future[Any], Callable[[], Any]]

MAX_ABANDONED = 4
MAX_RUNNING = 64
MAX_WAITING = 250
"""In each lane."""
_LANES = 4
_MEMBERS = [name for name in vars(MemoryProvider) if not name.startswith("_")]

# Agents that use the same provider share its runner, so it is started once and its bounds hold for them all.
_in_use: dict[str | int, "Runner"] = {}
_sharing = threading.RLock()


def installed_providers() -> list[str]:
    """The names that a registry accepts in place of a provider."""
    return sorted(entry_points(group=GROUP).names)


def load_provider(name: str) -> object:
    found = entry_points(group=GROUP)
    if name not in found.names:
        raise InvalidInput(
            f"There is no memory provider called {shorten(name)!r}. Choose from: {', '.join(installed_providers())}."
        )
    try:
        return found[name].load()()
    except PortableMemoryError:
        raise
    except Exception as error:
        raise InvalidInput(
            f"The memory provider {name!r} could not be loaded ({type(error).__name__}). Install it again."
        ) from error


class ProviderFailed(PortableMemoryError):
    """It is unavailable, or too far behind to be called."""


def explain(error: BaseException) -> str:
    """A provider's own message might quote the learner or a key, so only its kind is passed on."""
    if isinstance(error, TimeoutError):
        return "It did not answer in time."
    return str(error) if isinstance(error, PortableMemoryError) else f"It raised {type(error).__name__}."


def seconds_until(deadline: float) -> float:
    return max(0, deadline - time.monotonic())


class Runner:
    def __init__(self, provider: MemoryProvider, key: str | int) -> None:
        self.provider = provider
        self.name = provider.name
        self._key = key
        self.users = 0
        self._stopped = False
        self._capabilities: frozenset[str] | None = None
        self._starting = threading.Lock()
        self._lock = threading.Lock()
        self._deadlines: dict[Future[Any], float] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lanes: list[queue.SimpleQueue[_Job | None]] = [queue.SimpleQueue() for _ in range(_LANES)]
        self._closing_lane: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        for lane in (*self._lanes, self._closing_lane):
            self._spawn(_serve, lane)
        self.enqueue("", self.start)

    @classmethod
    def share(cls, given: MemoryProvider | str) -> "Runner":
        key = given if isinstance(given, str) else id(given)
        with _sharing:
            if key not in _in_use:
                _in_use[key] = cls(_checked(load_provider(given) if isinstance(given, str) else given), key)
            _in_use[key].users += 1
            return _in_use[key]

    def lacks(self, capability: Capability) -> bool:
        """Never waits: False until the provider has started."""
        return self._capabilities is not None and capability not in self._capabilities

    def call(self, capability: Capability | None, hook: str, *arguments: object) -> Any:
        """Waits for the provider, so use it only inside `begin` or `enqueue`."""
        if capability in (None, *self.start()):
            return self._result(getattr(self.provider, hook)(*arguments))
        return None

    def begin(self, work: Callable[[], T], deadline: float) -> Future[T]:
        """A call that someone waits for. One that outlives its deadline is abandoned, and only a few may be."""
        future: Future[T] = Future()
        with self._lock:
            self._deadlines = {call: due for call, due in self._deadlines.items() if not call.done()}
            abandoned = sum(not seconds_until(due) for due in self._deadlines.values())
            if abandoned >= MAX_ABANDONED or len(self._deadlines) >= MAX_RUNNING:
                future.set_exception(ProviderFailed("Its earlier calls have not come back, so it was not called."))
                return future
            self._spawn(_run, future, work)
            self._deadlines[future] = deadline
        return future

    def enqueue(self, learner_id: str, work: Callable[[], object]) -> None:
        """Fire and forget. One learner's work runs in order."""
        lane = self._lanes[hash(learner_id) % _LANES]
        if lane.qsize() >= MAX_WAITING:
            raise ProviderFailed("It is too far behind, so a write to it was dropped.")
        _put(lane, work).add_done_callback(self._report)

    def flush(self, deadline: float) -> bool:
        return self._stopped or not wait([_put(lane, bool) for lane in self._lanes], seconds_until(deadline)).not_done

    def release(self, deadline: float) -> Future[None]:
        """The last user shuts the provider down, on a running thread: none can be started while Python exits."""
        with _sharing:
            self.users -= 1
            if last := not self.users:
                del _in_use[self._key]
        drained = [_put(lane, bool) for lane in self._lanes]

        def finish() -> None:
            wait(drained, seconds_until(deadline) * 0.8)  # a write that hangs must leave time for the shutdown itself
            if last:
                self._stop()

        done = _put(self._closing_lane, finish)
        for lane in (*self._lanes, self._closing_lane) if last else ():
            lane.put(None)
        return done

    def _stop(self) -> None:
        self._stopped = True
        try:
            if self._capabilities is not None:
                self._result(self.provider.shutdown())
        finally:
            if self._loop:
                self._loop.call_soon_threadsafe(self._loop.stop)

    def start(self) -> frozenset[str]:
        with self._starting:
            if self._stopped:
                raise ProviderFailed("It has been shut down.")
            if self._capabilities is None:
                if not self._result(self.provider.is_available()):
                    raise ProviderFailed("It is not available.")
                self._result(self.provider.initialize())
                self._capabilities = frozenset(self._result(self.provider.capabilities()))
            return self._capabilities

    def _result(self, returned: Any) -> Any:
        """An async provider gets one event loop for its whole life, as its clients expect."""
        if not inspect.isawaitable(returned):
            return returned
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._spawn(_run_loop, self._loop)
        return asyncio.run_coroutine_threadsafe(_awaited(returned), self._loop).result()

    def _spawn(self, target: Callable[..., None], *arguments: object) -> None:
        threading.Thread(target=target, args=arguments, name=f"memory-provider-{self.name}", daemon=True).start()

    def _report(self, done: Future[Any]) -> None:
        if error := done.exception():
            log.warning("The memory provider %s failed. %s", self.name, explain(error))


def _checked(provider: Any) -> MemoryProvider:
    if isinstance(provider, type):
        raise InvalidInput(f"Pass a provider, not its class: {provider.__name__}().")
    if missing := [member for member in _MEMBERS if not hasattr(provider, member)]:
        raise InvalidInput(f"{type(provider).__name__} is not a MemoryProvider. It lacks: {', '.join(missing)}.")
    if not (isinstance(provider.name, str) and re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", provider.name)):
        raise InvalidInput("A provider's name takes up to 40 lower-case letters, digits, '_' and '-', a letter first.")
    return provider  # type: ignore[no-any-return]


def _put(lane: "queue.SimpleQueue[_Job | None]", work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    lane.put((future, work))
    return future


def _serve(lane: "queue.SimpleQueue[_Job | None]") -> None:
    while job := lane.get():
        _run(*job)
        del job  # it holds the learner's words, and the next may be long in coming


def _run(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:  # noqa: BLE001 - whoever waits for it decides
        future.set_exception(error)
    except BaseException as error:  # noqa: BLE001 - a provider's sys.exit must not reach the lesson
        future.set_exception(ProviderFailed(f"It raised {type(error).__name__}."))


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()
