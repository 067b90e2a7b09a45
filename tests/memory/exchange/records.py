"""Records to export."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime
from itertools import cycle, product

from learner_memory._exchange.contents import Snapshot
from learner_memory._exchange.vocabulary import decode_version as decode_terms
from learner_memory.schema import Category, Change, Evidence, MemoryItem, SourceType, Status

LEARNER_ID = "alice@example.org"
LEARNER_URN = "urn:uuid:9750dcc2-516e-4ea0-8a26-54fa6ff6986b"
ISSUER_ID = "urn:uuid:54c52f35-38e8-4e15-8db1-5f785c630b40"
NOW = datetime(2026, 3, 1, 9, 30, 15, 123456, tzinfo=UTC)
TEXT = 'Löst 分数 والكسور: $\\frac{1}{2} \\neq \\tan x$ 👩‍🔬\n\t"quoted"'


def item(**changes):
    fields = {
        "memory_id": "72a5416e-9601-44da-9e58-3cbdd91110fc",
        "learner_id": LEARNER_ID,
        "content": "Adds fractions",
        "category": "mastery",
        "source_type": "assessed",
        "confidence": 0.8,
        "author": "math_tutor",
        "changed_by": "math_tutor",
        "reason": "First seen",
        "created_at": NOW,
        "updated_at": NOW,
    }
    return MemoryItem(**fields | changes)


def snapshot(*histories, **changes):
    fields = {
        "learner_id": LEARNER_ID,
        "learner_urn": LEARNER_URN,
        "issuer_id": ISSUER_ID,
        "created_at": NOW,
        "purpose": "tutoring",
        "partial": False,
        "histories": histories,
    }
    return Snapshot(**fields | changes)


def item_with_no_defaults():
    said = Evidence(quote=TEXT, at=NOW, source_type="assessed", message_id="m 1")
    return item(
        memory_id="not a uuid <é>#1",
        content=TEXT,
        subject="math/topologie",
        confidence=0.1 + 0.2,
        evidence=(said, Evidence(quote="@id", at=NOW), said),
        purposes=("tutoring", "assessment", "review", "tutoring"),
        entity="pet:max",
        property="skill",
        value="分数",
        negated=True,
        valid_from=datetime.min.replace(tzinfo=UTC),
        valid_to=datetime.max.replace(tzinfo=UTC),
        due=date(2026, 6, 1),
        verification="trusted",
        issuer="École Jaurès",
        metadata={"score": 1 / 3, "@context": [None, True, {"raw": "\x00\x7f\x85é"}], "big": 10**30},
        status="disputed",
        version=7,
        change="merged",
        supersedes="a",
        superseded_by="b",
        conflicts_with="c",
    )


def varied_snapshot():
    """Every category with every source; every status as a current one; every change by a person and by an agent."""
    statuses, edits = cycle(Status), cycle(product(Change, ("learner", "math_tutor")))
    histories = [[item_with_no_defaults()]]
    for category, source in product(Category, SourceType):
        first = item(memory_id=f"{category}-{source}", content=TEXT, category=category, source_type=source)
        change, changed_by = next(edits)
        histories.append([first, first.replace(version=3, status=next(statuses), change=change, changed_by=changed_by)])
    return snapshot(*histories)


def decode_version(node, prefix=""):
    """Exports hold no learner id, and Caliper adds a term that is not part of the version."""
    terms = {key: value for key, value in node.items() if key != f"{prefix}learner"}
    return decode_terms(terms, prefix=prefix).replace(learner_id=LEARNER_ID)


def assert_schema_valid(documents, shared, folder):
    paths = [folder / f"{number}.json" for number in range(len(documents))]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    checker = shared / "tools/export-checkers/schemas.py"
    result = subprocess.run([sys.executable, checker, *paths], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("schema ok") == len(documents)
