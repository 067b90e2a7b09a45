"""Recall and junk of extraction, on adults' small talk and on lesson talk, and the tagger's time for a message.

Recall is the share of `should-remember` lines after which a memory's content holds the labelled value. Junk is the
share of `should-ignore` lines that store any memory. Each line goes to a new learner.
"""

import argparse
import csv
import json
import os
import random
import statistics
import sys
import time
from pathlib import Path
from uuid import uuid4

from learner_memory._extraction.tagger import Tagger
from learner_memory._recall.embedders import LOCAL_MODEL
from learner_memory._recall.local_model import shared_model
from learner_memory.service import PortableMemoryService

Row = dict[str, str]


def data_file(name: str) -> Path:
    path = Path(os.environ.get("SHARED_DIR", "../shared")) / "data" / name
    if not path.is_file():
        sys.exit(f"{path} is missing. Set SHARED_DIR to the folder that holds data/.")
    return path


def load(name: str, options: argparse.Namespace) -> list[Row]:
    with data_file(name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return random.Random(options.seed).sample(rows, min(options.sample, len(rows))) if options.sample else rows


def stored_after(service: PortableMemoryService, text: str) -> list[str]:
    grant = service.grants.owner(f"learner-{uuid4().hex}")
    service.observe(text, grant=grant)
    return [memory.content for memory in service.get_profile(grant=grant).memories]


def time_tagger() -> list[float]:
    """On pupils' messages, each after its tutor's line. The encoder's time is included."""
    tagger, milliseconds = Tagger(shared_model(LOCAL_MODEL).word_vectors), []
    for row in map(json.loads, data_file("pupil-talk.jsonl").read_text(encoding="utf-8").splitlines()):
        start = time.perf_counter()
        tagger.tag(row["text"], row["before"])
        milliseconds.append((time.perf_counter() - start) * 1000)
    return sorted(milliseconds)


def show(title: str, rows: list[Row], stored: list[list[str]], options: argparse.Namespace) -> None:
    pairs = [(content, row["text"]) for row, contents in zip(rows, stored, strict=True) for content in contents]
    print(f"\n{title}: {len(pairs)} memories")
    for content, text in random.Random(options.seed).sample(pairs, min(options.show, len(pairs))):
        print(f"  {content}  <=  {text[:200]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="use N lines of each file")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N stored memories beside their lines")
    parser.add_argument("--model", action="store_true", help="extract with the model that the environment configures")
    options = parser.parse_args()
    remember, ignore = load("should-remember.csv", options), load("should-ignore.csv", options)

    environ = {**os.environ, "STORAGE_BACKEND": "memory"}
    with PortableMemoryService.from_env(environ) if options.model else PortableMemoryService() as service:
        start = time.perf_counter()
        kept, junk = ([stored_after(service, row["text"]) for row in rows] for rows in (remember, ignore))
        each = (time.perf_counter() - start) * 1000 / (len(remember) + len(ignore))

    hits = sum(
        any(row["value"].casefold() in content.casefold() for content in contents)
        for row, contents in zip(remember, kept, strict=True)
    )
    junk_lines = sum(map(bool, junk))
    tagger = time_tagger()
    print(f"recall        {hits / len(remember):.3f}  ({hits} of {len(remember)})")
    print(f"junk          {junk_lines / len(ignore):.2%}  ({junk_lines} of {len(ignore)})")
    print(f"tagger        median {statistics.median(tagger):.1f} ms, p95 {tagger[int(len(tagger) * 0.95)]:.1f} ms")
    print(f"end to end    mean {each:.2f} ms a message, with a new grant and a read of the profile")
    if options.show:
        show("should-remember", remember, kept, options)
        show("should-ignore", ignore, junk, options)


if __name__ == "__main__":
    main()
