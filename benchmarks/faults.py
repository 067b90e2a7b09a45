"""Kills, restarts, a full disk and a failing model. Run: python -m benchmarks.faults

It stops at the first acknowledged write that is missing, half-made change or broken audit chain.
"""

import argparse
import itertools
import json
import logging
import multiprocessing
import random
import resource
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from langchain_openai import ChatOpenAI

from benchmarks.stores import empty_store, made_up_word
from graph._runtime.conversations import Conversations
from learner_memory._writing.inbox import INBOX
from learner_memory.errors import ModelError, StorageError
from learner_memory.service import PortableMemoryService, parts_of
from tests.support.loopback import Failure
from tests.support.openai import FakeOpenAI
from tests.support.processes import Postgres

_DICE = random.Random(1)
_FORKING = multiprocessing.get_context("fork")
_MEMORIES = 60


def _open(settings: dict[str, str], **options: object) -> PortableMemoryService:
    return PortableMemoryService.from_env(settings, embedder=None, **options)


def _add(service: PortableMemoryService, learner: str, word: str) -> str:
    owner = service.grants.owner(learner)
    return service.add_memory(
        f"Keeps a folder called {word}", "fact", source_type="user_declared", grant=owner
    ).memory_id


def _ids(service: PortableMemoryService, learner: str) -> set[str]:
    return {item.memory_id for item in service.get_profile(grant=service.grants.owner(learner)).memories}


def _check_writes(service: PortableMemoryService, learner: str, acknowledged: set[str]) -> None:
    logged = {entry.memory_ids[0] for entry in service.audit_log.query(learner, operation="add")}
    assert acknowledged <= _ids(service, learner) == logged
    assert service.audit_log.verify(learner).ok


def _killed_during(settings: dict[str, str], work: Callable, within: float) -> list:
    """What `work` acknowledged. Its last word, if it gets that far, is `done`."""
    reading, writing = _FORKING.Pipe(duplex=False)

    def child() -> None:
        with _open(settings) as service:
            writing.send("ready")
            work(service, writing.send)
            writing.send("done")
            signal.pause()

    (process := _FORKING.Process(target=child)).start()
    writing.close()
    assert reading.recv() == "ready"
    time.sleep(_DICE.uniform(0, within))
    process.kill()
    process.join()
    said = []
    with suppress(EOFError):
        while True:
            said.append(reading.recv())
    return said


def _kill_a_writer(settings: dict[str, str], learner: str) -> str:
    def work(service: PortableMemoryService, acknowledge: Callable) -> None:
        while True:
            acknowledge(_add(service, learner, made_up_word(_DICE)))

    acknowledged = _killed_during(settings, work, 0.15)
    with _open(settings) as service:
        _check_writes(service, learner, set(acknowledged))
    return "in mid-stream"


def _file_with_histories() -> str:
    with PortableMemoryService(embedder=None) as service:
        owner = service.grants.owner("source")
        for _ in range(_MEMORIES):
            memory_id = _add(service, "source", made_up_word(_DICE))
            service.correct_memory(memory_id, f"Owns a {made_up_word(_DICE)}", "Put right.", grant=owner)
        return service.export("json", grant=owner)


def _kill_an_import(settings: dict[str, str], learner: str) -> str:
    file = _file_with_histories()
    said = _killed_during(settings, lambda s, _: s.import_file(file, grant=s.grants.owner(learner)), 0.15)
    with _open(settings) as service:
        arrived = _ids(service, learner)
        assert all(len(service.get_version_history(memory_id)) == 2 for memory_id in arrived)
        assert not said or len(arrived) == _MEMORIES
        assert service.import_file(file, grant=service.grants.owner(learner)).added == _MEMORIES - len(arrived)
        assert len(_ids(service, learner)) == _MEMORIES and service.audit_log.verify(learner).ok
    return "after its end" if said else "in the middle" if arrived else "before its first commit"


def _kill_an_erasure(settings: dict[str, str], learner: str) -> str:
    with _open(settings) as service:
        service.import_file(_file_with_histories(), grant=service.grants.owner(learner))
        before, words = (
            _ids(service, learner),
            [m.content for m in service.search_memories(grant=service.grants.owner(learner))],
        )
    said = _killed_during(settings, lambda service, _: service.erase_learner(learner), 0.06)
    with _open(settings) as service:
        rows, left = json.dumps(list(service._backend.everything())), _ids(service, learner)
        assert (left == before and not said) or not (left or any(text in rows for text in words))
        assert service.audit_log.verify(learner).ok
    return "after its end" if said else "before its first commit" if left else "in the middle"


def kills(settings: dict[str, str], count: int) -> None:
    kinds = {"write": _kill_a_writer, "import": _kill_an_import, "erasure": _kill_an_erasure}
    rounds = zip(range(count), itertools.cycle(kinds))
    landed = Counter(f"{kind} {kinds[kind](settings, f'learner{number}')}" for number, kind in rounds)
    with _open(settings) as service:
        assert service.audit_log.verify().ok
    print(f"{settings['STORAGE_BACKEND']}: {count} kills, all sound: {dict(sorted(landed.items()))}", flush=True)


def restarts(settings: dict[str, str], postgres: Postgres) -> None:
    stopping, refused = threading.Event(), []

    def write(learner: str) -> set[str]:
        acknowledged = set()
        while not stopping.is_set():
            try:
                acknowledged.add(_add(service, learner, made_up_word(_DICE)))
            except StorageError as error:
                refused.append(error)
        return acknowledged | {_add(service, learner, "afterwards")}

    with _open(settings) as service, ThreadPoolExecutor() as pool:
        writers = {learner: pool.submit(write, learner) for learner in ("ann", "bo", "cy", "di")}
        for _ in range(3):
            time.sleep(1)
            postgres.stop()
            postgres.start()
        time.sleep(3)
        stopping.set()
        for learner, writer in writers.items():
            _check_writes(service, learner, writer.result())
    kept = sum(len(writer.result()) for writer in writers.values())
    print(
        f"postgres: 3 crashes under 4 writers: all {kept} acknowledged writes kept, {len(refused)} refused", flush=True
    )


def full_disk(small_disk: Path | None) -> None:
    """With no small disk to fill, a limit on the size of files stands in for one."""
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    with tempfile.TemporaryDirectory(dir=small_disk) as home, _open({"MEMORY_HOME": home}) as service:
        if small_disk:
            (ballast := Path(home, "ballast")).write_bytes(bytes(shutil.disk_usage(home).free - 2**20))
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, unlimited[1]))
        acknowledged, errors = set(), []
        while len(errors) < 20:
            try:
                acknowledged.add(_add(service, "ann", made_up_word(_DICE)))
            except StorageError as error:
                errors.append(str(error).replace(home, "MEMORY_HOME"))
        ballast.unlink() if small_disk else resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        _check_writes(service, "ann", acknowledged | {_add(service, "ann", "afterwards")})
    print(f"full disk: all {len(acknowledged)} acknowledged writes kept; the next 20 got: {errors[0]}", flush=True)


class _Unreliable(FakeOpenAI):
    stalls = False

    def _answer(self, request):
        time.sleep(self.stalls)
        return super()._answer(request)


def failing_model() -> None:
    with _Unreliable() as fake, empty_store("sqlite") as settings:
        fake._server.handle_error = lambda *_: None  # its client has given up
        model = ChatOpenAI(model="any", api_key="none", base_url=f"{fake.url}/v1", timeout=0.5, max_retries=0)
        with _open(settings, extraction_model=model) as service:
            learners, outcomes = [f"learner{n}" for n in range(20)], Counter()
            for number, learner in enumerate(learners):
                fake.stalls, fake.failure = number % 2, Failure(429)
                try:  # for half of them the tutor's own model fails too
                    turn = Conversations(service, model if number % 4 > 1 else None).turn(
                        learner, "math_tutor", "I like chess"
                    )
                    outcomes[f"answered, with memory {turn.memory_status}"] += 1
                except ModelError:
                    outcomes["told that the model failed"] += 1
            fake.stalls, fake.failure = False, None
            service.reflect()
            assert not parts_of(service).gate.directory.flagged_learners(INBOX) and service.audit_log.verify().ok
            asked_again = sum("chess" in json.dumps(request.body) for request in fake.extraction_requests[-20:])
            assert asked_again == len(learners)
    print(f"model: 10 timeouts and 10 429s: {dict(outcomes)}; all {asked_again} messages were read afterwards")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each backend")
    parser.add_argument("--small-disk", type=Path, help="a folder on a file system of a few MB, which it will fill")
    asked = parser.parse_args()
    logging.disable(logging.WARNING)
    with Postgres(durable=True) as postgres:
        for backend in ("sqlite", "postgres"):
            with empty_store(backend, postgres) as settings:
                kills(settings, asked.kills)
        with empty_store("postgres", postgres) as settings:
            restarts(settings, postgres)
    full_disk(asked.small_disk)
    failing_model()


if __name__ == "__main__":
    main()
