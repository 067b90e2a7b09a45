"""Fits the weights of a search among turns. Run: python -m benchmarks.fit_recall

It prints the weights fitted on every conversation, which are the ones shipped, and recall@10 with each conversation
scored by weights fitted on the others.
"""

import argparse
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings

from benchmarks.common import CONVERSATIONS, LEARNER, LIMIT, Conversation, load_conversations, share_found
from learner_memory._gate.view import View
from learner_memory._recall.corpus import Corpus, Document
from learner_memory._recall.ranking import TURN_WEIGHTS, Signals, best_first
from learner_memory.service import PortableMemoryService, parts_of

_NEWTON_STEPS = 12
_SHRINKAGE = 0.001


class Example(NamedTuple):
    question: dict[str, Any]
    ids: list[str]
    signals: Signals


def examples_of(conversation: Conversation, embedder: Embeddings | str) -> list[Example]:
    corpus, ids = Corpus(), []
    for session in conversation["sessions"]:
        for position, turn in enumerate(session["turns"]):
            at = datetime.fromisoformat(turn["at"])
            corpus.add(Document(turn["id"], turn["text"], None, at, session["session_id"], position, turn["speaker"]))
            ids.append(turn["id"])
    service, shown = PortableMemoryService(embedder=embedder), corpus.select(lambda _: True)

    def measure(view: View) -> list[Example]:
        return [
            Example(question, ids, parts_of(service).engine.signals(view, corpus, shown, question["question"], "turns"))
            for question in conversation["questions"]
        ]

    return parts_of(service).gate.read(service.grants.owner(LEARNER), "search", measure)


def fit(examples: list[Example]) -> dict[str, float]:
    """Makes the evidence likely under a softmax over each conversation's turns. No weight goes below 0."""
    tables = []
    for question, ids, signals in examples:
        if (evidence := np.isin(ids, question["evidence"])).any():
            table = np.column_stack([signals.values.get(name, np.zeros(len(ids))) for name in TURN_WEIGHTS])
            tables.append((table, table[evidence].mean(axis=0)))
    weights = np.ones(len(TURN_WEIGHTS))
    for _ in range(_NEWTON_STEPS):
        slope, curve = _SHRINKAGE * weights, _SHRINKAGE * np.eye(len(weights))
        for table, wanted in tables:
            odds = np.exp((scores := table @ weights) - scores.max())
            weighted = table.T * (odds / odds.sum())
            expected = weighted.sum(axis=1)
            slope += (expected - wanted) / len(tables)
            curve += (weighted @ table - np.outer(expected, expected)) / len(tables)
        weights = np.maximum(weights - 0.5 * np.linalg.solve(curve, slope), 0)
    return dict(zip(TURN_WEIGHTS, np.round(weights / weights.max(), 2).tolist(), strict=True))


def held_out_weights(examples: list[list[Example]]) -> list[dict[str, float]]:
    """For each conversation, the weights fitted on all the others."""
    return [fit(list(chain(*examples[:n], *examples[n + 1 :]))) for n in range(len(examples))]


def recall(example: Example, weights: dict[str, float]) -> float:
    ranked = best_first(example.signals.scores(weights), example.signals.admitted)
    return share_found(example.question, [example.ids[place] for place, _ in islice(ranked, LIMIT)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=CONVERSATIONS)
    parser.add_argument("--embedder", choices=("local", "none"), default="local")
    options = parser.parse_args()
    examples = [examples_of(conversation, options.embedder) for conversation in load_conversations(options.data)]
    held_out = zip(examples, held_out_weights(examples), strict=True)
    print(f"Fitted on all: {fit(list(chain(*examples)))}")
    print(f"recall@10, held out: {mean(recall(e, weights) for own, weights in held_out for e in own):.3f}")
    print(f"recall@10, shipped weights: {mean(recall(e, TURN_WEIGHTS) for e in chain(*examples)):.3f}")


if __name__ == "__main__":
    main()
