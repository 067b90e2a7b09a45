"""Many learners at once, on SQLite and on PostgreSQL. Run: python -m benchmarks.load

The server runs as shipped, with its rate limits and the real embedder. Each client sends its next request as soon as
it has an answer. Exits with 1 on a server error, a lost write or a broken chain.
"""

import argparse
import http.client
import json
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from api.services.accounts import Accounts
from benchmarks.stores import CHEAP_HASHER, PASSWORD, empty_store, made_up_word
from learner_memory.service import PortableMemoryService
from tests.support.processes import Postgres, free_port, running

_MIX = {"search": 60, "write": 25, "chat": 15}
_LIKES = ("diagrams", "football", "short hints")


def _enrol(service: PortableMemoryService, learner: str) -> None:
    for liked in _LIKES:
        service.add_memory(
            f"Likes {liked}", "preference", source_type="user_declared", grant=service.grants.owner(learner)
        )


def _client(port: int, tokens: dict[str, str], seed: int, until: float) -> list[tuple]:
    dice, learners, done = random.Random(seed), list(tokens), []
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    while time.monotonic() < until:
        learner, [kind] = dice.choice(learners), dice.choices(list(_MIX), list(_MIX.values()))
        word = made_up_word(dice)
        method, path, body = {
            "search": ("GET", "/memories/search?q=diagrams", None),
            "write": ("POST", "/memories", {"content": f"Keeps a folder called {word}", "category": "fact"}),
            "chat": ("POST", "/chat", {"message": f"I like {word}. Solve 3x + 5 = 20"}),
        }[kind]
        headers = {"Authorization": f"Bearer {tokens[learner]}", "Content-Type": "application/json"}
        began = time.monotonic()
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        answer = json.loads(response.read())
        written = [answer] if "memory_id" in answer else answer.get("remembered", [])
        status = response.status if answer.get("memory_status", "ok") == "ok" else "memory failed"
        done.append(
            (kind, status, time.monotonic() - began, learner, [(m["memory_id"], m["content"]) for m in written])
        )
    return done


def under_load(settings: dict[str, str], learners: int, clients: int, seconds: int) -> bool:
    with PortableMemoryService.from_env(settings, embedder=None) as service:
        accounts, tokens = Accounts(service, hasher=CHEAP_HASHER), {}
        for learner in (f"learner{n}" for n in range(learners)):
            accounts.register(learner, PASSWORD)
            tokens[learner] = accounts.sign_in(learner, PASSWORD)
            _enrol(service, learner)
        port = free_port()
        serve = [Path(sys.executable).with_name("learner-memory"), "serve", "--workers", "2", "--port", str(port)]
        with running(serve, f"http://127.0.0.1:{port}/health", Path(settings["MEMORY_HOME"]), settings):

            def burst(length: int, first_seed: int) -> list[tuple]:
                until = time.monotonic() + length
                with ThreadPoolExecutor(clients) as pool:
                    lists = pool.map(lambda n: _client(port, tokens, first_seed + n, until), range(clients))
                    return [request for each in lists for request in each]

            warming, began = burst(15, 0), time.monotonic()
            timed, took = burst(seconds, clients), time.monotonic() - began
        stored = {
            (learner, item.memory_id, item.content)
            for learner in tokens
            for item in service.get_profile(grant=service.grants.owner(learner)).memories
        }
        acknowledged = {(learner, *one) for *_, learner, written in warming + timed for one in written}
        chains = service.audit_log.verify()
    statuses, times = Counter(request[1] for request in warming + timed), defaultdict(list)
    for kind, _, spent, *_ in timed:
        times[kind].append(spent * 1_000)
        times["all"].append(spent * 1_000)
    print(f"{settings['STORAGE_BACKEND']}: {len(timed) / took:.0f} requests a second; statuses {dict(statuses)}")
    for kind, spent in sorted(times.items()):
        median, p95 = statistics.median(spent), statistics.quantiles(spent, n=20)[-1]
        print(f"  {kind:<7} median {median:5.0f} ms, p95 {p95:5.0f} ms")
    print(f"  {len(acknowledged - stored)} of {len(acknowledged)} writes lost; chains verify: {chains.ok}", flush=True)
    return set(statuses) <= {200, 201} and acknowledged <= stored and chains.ok


def by_size(backend: str, postgres: Postgres, sizes: tuple[int, int]) -> None:
    """The two stores take turns, so a busy machine slows them alike."""
    with ExitStack() as stack:
        services = {}
        for size in sizes:
            settings = stack.enter_context(empty_store(backend, postgres))
            with PortableMemoryService.from_env(settings, embedder=None) as filling:
                for number in range(size):
                    _enrol(filling, f"learner{number}")
            services[size] = stack.enter_context(PortableMemoryService.from_env(settings, embedder=None))
        for when in ("first", "second"):
            times = defaultdict(list)
            for number in range(sizes[0]):
                for size, service in services.items():
                    owner, began = service.grants.owner(f"learner{number * size // sizes[0]}"), time.perf_counter()
                    assert service.search_memories("diagrams", grant=owner)
                    times[size].append((time.perf_counter() - began) * 1_000)
            shown = ", ".join(f"{statistics.median(spent):.2f} ms among {size:,}" for size, spent in times.items())
            print(f"{backend}: a learner's {when} search takes {shown}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("learners", 1_000), ("clients", 50), ("seconds", 30), ("most", 10_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked, sound = parser.parse_args(), []
    with Postgres(durable=True) as postgres:
        for backend in ("sqlite", "postgres"):
            with empty_store(backend, postgres) as settings:
                sound.append(under_load(settings, asked.learners, asked.clients, asked.seconds))
            by_size(backend, postgres, (100, asked.most))
    return int(not all(sound))


if __name__ == "__main__":
    sys.exit(main())
