import numpy as np
import pytest

from learner_memory._gate.view import View
from learner_memory._recall import by_meaning
from learner_memory._recall.vectors import State, VectorTable, quantize
from learner_memory.errors import InvalidInput, StorageError
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService
from tests.memory.recall.helpers import Topics, found, remember

DOG = "Has a dog named Max"


@pytest.fixture
def start(home):
    services = []

    def start(embedder):
        services.append(PortableMemoryService.from_env({"MEMORY_HOME": str(home)}, embedder=embedder))
        return services[-1]

    remember(start(None), DOG, "Plays chess")
    yield start
    for service in services:
        service.close()


def test_a_restart_computes_nothing_again(start):
    first, second = Topics(), Topics()
    assert found(start(first), "pets") == found(start(second), "pets") == [DOG]
    assert (len(first.documents), second.documents) == (2, [])


@pytest.mark.parametrize("other", [{"model": "other"}, {"width": 32}])
def test_another_embedder_indexes_again(start, other):
    found(start(Topics()), "pets")
    assert found(start(embedder := Topics(**other)), "pets") == [DOG]
    assert len(embedder.documents) == 2


def test_only_a_corrected_text_is_embedded_again(start):
    service = start(Topics())
    owner = service.grants.owner("alice")
    [dog] = service.search_memories("pets", grant=owner)
    service.correct_memory(dog.memory_id, "Enjoys tennis", "Mistake.", grant=owner)
    assert found(start(embedder := Topics()), "pets") == []
    assert embedder.documents == ["Enjoys tennis"]
    assert found(service, "sport") == ["Enjoys tennis"]


@pytest.mark.parametrize("damage", [None, 7, "é", "AAAA"])
def test_a_damaged_vector_is_replaced(start, damage):
    def spoil(view):
        view.keep_aside("vectors", {key: {**row, "vector": damage} for key, row in view.rows("vectors").items()})

    found(service := start(Topics()), "pets")
    service._gate.read_bookkeeping("alice", spoil)
    assert found(start(Topics()), "pets") == [DOG]


def test_writes_hidden_memories_and_repeated_queries_embed_nothing(start):
    service = start(embedder := Topics())
    remember(service, "Writes about a cat", subject="writing")
    assert embedder.documents == []
    math = service.grants.issue("alice", Scope(agent_id="app", allowed_subjects=["math"]))
    assert found(service, "pets", math) == found(service, "pets", math) == [DOG]
    assert (embedder.documents, embedder.queries) == ([DOG, "Plays chess"], ["pets"])


def test_a_broken_embedder_leaves_words_warns_once_and_is_tried_later(start, caplog, monkeypatch):
    service = start(embedder := Topics())
    embedder.broken = True
    assert found(service, "Max") == found(service, "dog") == [DOG]
    assert embedder.queries == ["Max"]
    assert [record.name for record in caplog.records] == ["memory.recall"]
    assert "Max" not in caplog.text
    embedder.broken, later = False, by_meaning.time.monotonic() + by_meaning.RETRY_SECONDS
    monkeypatch.setattr(by_meaning.time, "monotonic", lambda: later)
    assert found(service, "pets") == [DOG]


@pytest.mark.parametrize("reply", [[], [[1.0] * 64], [[1.0], [2.0]], [[float("nan")] * 64] * 2, None])
def test_nonsense_from_an_embedder_leaves_words(start, caplog, reply):
    embedder = Topics()
    embedder.embed_documents = lambda _: reply
    assert found(start(embedder), "dog") == [DOG]
    assert len(caplog.records) == 1


def test_a_failure_to_store_does_not_fail_the_search(start, caplog, monkeypatch):
    attempts = []

    def fail(*_):
        attempts.append(1)
        raise StorageError("The disk is full.")

    monkeypatch.setattr(View, "keep_aside", fail)
    service = start(Topics())
    assert found(service, "pets") == found(service, "cat") == [DOG]
    assert len(attempts) == len(caplog.records) == 1


def test_vectors_that_lost_a_race_are_stored_by_the_next_search(start, monkeypatch):
    service = start(first := Topics())
    with monkeypatch.context() as patch:
        patch.setattr(View, "keep_aside", lambda *_: False)
        found(service, "pets")
    found(service, "pets")
    found(start(second := Topics()), "pets")
    assert (len(first.documents), second.documents) == (2, [])


def test_similarities_are_exact_wherever_a_row_lies():
    vectors = quantize(np.random.default_rng(0).normal(size=(101, 1_536)))
    table, slots = VectorTable(), np.arange(101)
    table.prepare("any", 1_536, 101)
    table.put(slots.tolist(), vectors, State.SAVED)
    exact = vectors.astype(np.int64) @ vectors[0].astype(np.int64) / 4_000**2
    assert table.cosines(vectors[0], slots).tolist() == exact.tolist()
    assert table.cosines(vectors[0], slots[::9]).tolist() == exact[::9].tolist()


@pytest.mark.parametrize("embedder", ["word2vec", 7])
def test_an_unknown_embedder_is_refused(embedder):
    with pytest.raises(InvalidInput, match="local, openai"):
        PortableMemoryService(embedder=embedder)
