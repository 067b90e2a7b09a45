"""What the recall and speed benchmarks share: the data, and one embedder for every engine."""

import json
import os
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from learner_memory._recall.embedders import LOCAL_MODEL
from learner_memory._recall.local_model import shared_model
from learner_memory.service import PortableMemoryService

Conversation = dict[str, Any]
LEARNER = "learner"
LIMIT = 10
CONVERSATIONS = Path(os.environ.get("SHARED_DIR", Path(__file__).parents[2] / "shared")) / "data" / "conversations.json"


class CachedEmbeddings(Embeddings):
    """The default model. Each text is embedded once, so no engine's time includes the model's."""

    def __init__(self) -> None:
        self._model = shared_model(LOCAL_MODEL)
        self._vectors: dict[str, list[float]] = {}

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors |= {text: v.tolist() for text, v in zip(new, self._model.embed_many(new), strict=True)}
        return [self._vectors[text] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def load_conversations(path: Path) -> list[Conversation]:
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Set SHARED_DIR, or pass --data.")
    return json.loads(path.read_text(encoding="utf-8"))


def turns_of(conversation: Conversation) -> list[dict[str, str]]:
    return [turn for session in conversation["sessions"] for turn in session["turns"]]


def share_found(question: dict[str, Any], found: list[str]) -> float:
    evidence = set(question["evidence"])
    return len(evidence.intersection(found[:LIMIT])) / len(evidence)


def open_service(home: Path, embedder: Embeddings | str) -> PortableMemoryService:
    """On SQLite, with extraction by rules, whatever the environment says."""
    return PortableMemoryService.from_env({"MEMORY_HOME": str(home), "STORAGE_BACKEND": "sqlite"}, embedder=embedder)
