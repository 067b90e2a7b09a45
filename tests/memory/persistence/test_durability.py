"""Real processes on one SQLite file."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from learner_memory.errors import StorageError
from learner_memory.service import PortableMemoryService

START = """
import itertools, sys
from memory.errors import Conflict
from memory.service import PortableMemoryService
service = PortableMemoryService.from_env()
owner = service.grants.owner("alice")
"""


def start(code, *arguments):
    command = [sys.executable, "-u", "-c", START + code, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_four_processes_lose_nothing_and_one_correction_wins():
    code = """
print("ready")
target = input()
for n in range(100):
    service.add_memory(f"Note {n} from {sys.argv[1]}", "fact", grant=owner)
try:
    service.correct_memory(target, f"By {sys.argv[1]}", "Mine", grant=owner, expected_version=1)
    print("won")
except Conflict:
    print("conflict")
"""
    writers = [start(code, f"writer{n}") for n in range(4)]  # they also race to create the store and its key
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 4
    with PortableMemoryService.from_env() as service:
        owner = service.grants.owner("alice")
        target = service.add_memory("Contested", "fact", grant=owner).memory_id
        for writer in writers:
            print(target, file=writer.stdin, flush=True)
        assert sorted(writer.communicate(timeout=120)[0].strip() for writer in writers) == ["conflict"] * 3 + ["won"]
        assert len({item.content for item in service.search_memories(grant=owner, limit=500)}) == 401
        assert len(service.get_version_history(target)) == 2
        assert len(service.audit_log.query("alice", operation="add")) == 401
        assert service.audit_log.verify().ok


@pytest.mark.slow
def test_a_kill_loses_no_acknowledged_write():
    code = """
for n in itertools.count():
    print(service.add_memory(f"Note {n} of round {sys.argv[1]}", "fact", grant=owner).memory_id)
"""
    acknowledged = set()
    for round_, writes in enumerate((1, 17, 40)):
        with start(code, str(round_)) as writer:
            acknowledged |= {writer.stdout.readline().strip() for _ in range(writes)}
            writer.send_signal(signal.SIGKILL)
            acknowledged |= {line.strip() for line in writer.stdout if line.endswith("\n")}
    with PortableMemoryService.from_env() as service:
        stored = {item.memory_id for item in service.get_profile(grant=service.grants.owner("alice")).memories}
        assert acknowledged <= stored
        assert stored == {entry.memory_ids[0] for entry in service.audit_log.query("alice", operation="add")}
        assert service.audit_log.verify().ok


def sql(statement):
    def run(home):
        with closing(sqlite3.connect(home / "memory.sqlite3")) as database, database:
            database.executescript(statement)

    return run


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda home: (home / "memory.sqlite3").write_bytes(b"not a database" * 100), "damaged"),
        (lambda home: (home / "memory.sqlite3").write_bytes((home / "memory.sqlite3").read_bytes()[:5000]), "damaged"),
        (sql("UPDATE store SET value = '{' WHERE namespace LIKE '%.items.'"), "damaged"),
        (sql("UPDATE store SET value = '{}' WHERE namespace LIKE '%.items.'"), "damaged"),
        (sql("UPDATE store SET value = json_set(value, '$.version', 99) WHERE key = 'format'"), "newer release"),
        (sql("PRAGMA user_version = 99"), "newer release"),
        (sql("PRAGMA application_id = 7"), "another program"),
        (lambda home: (home / "secret.key").unlink(), "missing"),
        (lambda home: (home / "secret.key").write_text("ab" * 32), "another secret key"),
        (lambda home: (home / "secret.key").write_text("short"), "damaged"),
    ],
)
def test_a_store_that_cannot_be_read_gets_one_message_and_is_left_alone(home, harm, message):
    with PortableMemoryService.from_env() as service:
        service.add_memory("Likes chess", "preference", grant=service.grants.owner("alice"))
    harm(home)
    before = {path.name: path.read_bytes() for path in home.iterdir()}
    with pytest.raises(StorageError, match=message), PortableMemoryService.from_env() as service:
        service.add_memory("Likes go", "preference", grant=service.grants.owner("alice"))
    assert {path.name: path.read_bytes() for path in home.iterdir()} == before


def test_only_the_user_can_read_the_files(home):
    with PortableMemoryService.from_env():
        assert {path.stat().st_mode & 0o077 for path in (home, *home.iterdir())} == {0}
