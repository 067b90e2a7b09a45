"""How often the Writing Coach's rules fire on learners' sentences, and on the same sentences once corrected.

Run `python -m benchmarks.writing`. The data is the JFLEG development set. The rules were not tuned on it.
"""

import os
import re
from collections import Counter
from pathlib import Path

from graph._writing.review import review_of
from graph._writing.tools import HABITS

DATA = Path(os.environ.get("SHARED_DIR", Path(__file__).parents[2] / "shared")) / "data"


def read_sentences(path: Path) -> list[str]:
    """The files are tokenised ("do n't , "), which no learner types, so the spaces are closed up again."""
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Set SHARED_DIR.")
    lines = path.read_text(encoding="utf-8").splitlines()
    return [re.sub(r" (?=[.,;:!?)%]|n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=\() ", "", line.strip()) for line in lines]


def patterns_in(sentences: list[str]) -> list[set[str]]:
    return [{point.pattern for point in review_of(sentence, limit=len(HABITS)).points} for sentence in sentences]


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.1%})"


def main() -> None:
    written = read_sentences(DATA / "learner-sentences.txt")
    corrected = read_sentences(DATA / "learner-sentences-corrected.txt")
    before, after = patterns_in(written), patterns_in(corrected)
    faulty = [n for n, (old, new) in enumerate(zip(written, corrected, strict=True)) if old != new]
    print("False alarms, on corrected sentences:", share([bool(found) for found in after]))
    print("Hits, on sentences that needed correcting:", share([bool(before[n]) for n in faulty]))
    print("Hits that the correction cleared:", share([bool(before[n] - after[n]) for n in faulty]))
    hits = Counter(pattern for n in faulty for pattern in before[n])
    alarms = Counter(pattern for found in after for pattern in found)
    print(f"\n{'pattern':<20}{'hits':>6}{'false alarms':>14}")
    for pattern, _ in (hits + alarms).most_common():
        print(f"{pattern:<20}{hits[pattern]:>6}{alarms[pattern]:>14}")


if __name__ == "__main__":
    main()
