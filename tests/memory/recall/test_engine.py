import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learner_memory._recall.corpus import Corpus
from learner_memory._recall.ranking import best_first
from tests.memory.recall.helpers import Topics, corpus_of, document, searcher


def ids(documents, query, kind="turns", embedder=None):
    return [id for id, _ in searcher(embedder)(corpus_of(documents), query, kind)]


def lesson(sitting, *texts, **fields):
    return [
        document(f"{sitting}{n}", text, sitting=sitting, position=n, speaker=("Ana", "tutor")[n % 2], **fields)
        for n, text in enumerate(texts)
    ]


@pytest.mark.parametrize(
    ("query", "text"),
    [("cafe", "Works in a café"), ("ÉCOLE", "Aime son ecole"), ("分数", "我不会做分数题"), ("adding", "Adds quickly")],
)
def test_words_match_in_any_form(query, text):
    assert ids([document("a", text), document("b", "Likes chess")], query, "memories") == ["a"]


def test_meaning_finds_what_shares_no_word_but_nothing_unrelated():
    documents = [document("dog", "Has a dog"), document("chess", "Plays chess")]
    assert ids(documents, "pets", "memories") == []
    assert ids(documents, "pets", "memories", Topics()) == ["dog"]


def test_a_hit_brings_two_turns_on_each_side_from_its_own_sitting():
    turns = lesson("a", "hello", "welcome", "ready", "try decimals", "done") + lesson("b", "hello", "welcome")
    best, *beside = ids(turns, "decimals")
    assert (best, sorted(beside)) == ("a3", ["a1", "a2", "a4"])


def test_an_answer_ranks_above_other_neighbours():
    turns = lesson("a", "good morning", "which instrument?", "the violin", "nice choice")
    assert ids(turns, "instrument")[:2] == ["a1", "a2"]


def test_a_name_finds_its_speaker_and_not_those_who_say_it():
    turns = lesson("a", "I drew a graph", "Ana, I drew a graph")
    assert ids(turns, "What graph did Ana draw?")[0] == "a0"
    assert ids(turns, "What graph did the tutor draw?")[0] == "a1"


def test_a_named_time_lifts_and_admits_its_turns():
    turns = lesson("m", "wrong sign", days_ago=2) + lesson("n", "good try", days_ago=2)
    turns += lesson("o", "wrong sign", days_ago=30) + lesson("p", "good try", days_ago=30)
    best, *others = ids(turns, "what did I get wrong on Monday?")
    assert (best, sorted(others)) == ("m0", ["n0", "o0"])


def test_a_query_that_is_only_a_time_gives_that_period():
    turns = lesson("a", "ratios", "angles", days_ago=7) + lesson("b", "last week was hard")
    assert sorted(ids(turns, "what did we do last week?")) == ["a0", "a1"]
    assert ids(turns, "what did we do yesterday?") == []


def test_a_month_with_no_year_is_the_latest_that_holds_anything():
    turns = lesson("a", "ratios", days_ago=2 * 365 + 40) + lesson("b", "angles")
    assert ids(turns, "what did we cover in January?") == ["a0"]


def test_a_time_in_passing_does_not_bring_unrelated_memories():
    memories = [document("a", "Likes chess"), document("b", "Finds ratios hard")]
    assert ids(memories, "ratios today", "memories") == ["b"]
    assert ids(memories, "what did I tell you today?", "memories") == ["b", "a"]


def test_the_later_arrival_wins_a_tie_and_a_replacement_keeps_its_place():
    documents = [document(id, "chess") for id in "abc"] + [document("a", "chess", group="other")]
    assert ids(documents, "chess", "memories") == ["c", "b", "a"]


@pytest.mark.parametrize("query", ["", " ", "the", "?", "\ud800", "chess " * 3_000])
def test_odd_queries_and_texts_do_not_fail(query, caplog):
    assert ids([], query, embedder=Topics()) == []
    ids([document("a", ""), document("b", "the", speaker="")], query, embedder=Topics())
    assert not caplog.records


def test_pages_join_into_one_order():
    scores = np.random.default_rng(0).integers(0, 50, 1_000) / 50
    admitted = np.arange(1_000) % 3 > 0
    expected = sorted(((scores[n], n) for n in np.flatnonzero(admitted)), reverse=True)
    assert [(score, place) for place, score in best_first(scores, admitted)] == expected


def test_churn_is_compacted_and_keeps_the_vectors():
    embedder, corpus = Topics(), Corpus()
    search = searcher(embedder)
    corpus.add(document("dog", "Has a dog"))
    search(corpus, "pets")
    for n in range(500):
        corpus.add(document("dog", "Has a dog", group=n))
        corpus.add(document(str(n), f"cat {n}"))
        corpus.remove(str(n))
    corpus.remove("never there")
    assert [id for id, _ in search(corpus, "pets")] == ["dog"]
    assert embedder.documents == ["Has a dog"]
    assert len(corpus.documents) < 50


texts = st.lists(st.sampled_from(["dog", "cat", "fractions", "halves", "chess", "Ana", "ago", "?"]), max_size=6)
documents = st.builds(
    document,
    id=st.just(""),
    text=texts.map(" ".join),
    days_ago=st.sampled_from([0, 2, 7, 40, 405]),
    group=st.sampled_from(["shown", "also shown", "hidden"]),
    sitting=st.sampled_from([None, "a", "b"]),
    position=st.integers(0, 5),
    speaker=st.sampled_from([None, "Ana", "tutor"]),
)
QUERIES = ("pets", "chess and fractions", "When did Ana see a dog?", "halves on Monday", "last week", "cat in January")


def everything(search, corpus):
    return [search(corpus, query, kind) for query in QUERIES for kind in ("turns", "memories")]


@given(st.lists(documents, min_size=3, max_size=25))
def test_hidden_documents_change_no_result_and_no_score(drawn):
    stored = [one._replace(id=str(n)) for n, one in enumerate(drawn)]
    shown = [one for one in stored if one.group != "hidden"]
    embedder = Topics()
    results = everything(searcher(embedder), corpus_of(stored))
    assert results == everything(searcher(Topics()), corpus_of(shown))
    assert len(embedder.documents) == len(shown)
    assert all(0 <= score <= 1 for hits in results for _, score in hits)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.none() | documents), min_size=5, max_size=10))
def test_a_changed_corpus_answers_like_a_fresh_one(changes):
    search, corpus, current = searcher(Topics()), Corpus(), {}
    for n, (id, new) in enumerate(changes * 10):
        if new:
            current[id] = new._replace(id=id)
            corpus.add(current[id])
        else:
            current.pop(id, None)
            corpus.remove(id)
        if n % 23 == 0:
            search(corpus, "dog")
    assert everything(search, corpus) == everything(searcher(Topics()), corpus_of(current.values()))
