"""What was released keeps working: the wheel's imports, signatures, command flags and routes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SNAPSHOT = ROOT / "tests/fixtures/release-0.1.0.json"
RELEASED = json.loads(SNAPSHOT.read_text())


def breaks(released, now):
    """What a caller of the release would trip over. Additions are fine."""
    found = [f"{name} is gone" for name in released if name not in now]
    for name in released.keys() & now.keys():
        old, new = ({one.strip("*="): one for one in side[name]} for side in (released, now))
        found += (f"{name} lost {one}" for one in old if one not in new)
        found += (f"{name} requires {one}" for one in new if new[one][-1] != "=" and old.get(one, "=")[-1] == "=")
        before, after = ([one for one in side if side[one][0] != "*"] for side in (old, new))
        if old.keys() <= new.keys() and before != after[: len(before)]:
            found.append(f"{name} changed its order")
    return sorted(found)


def surface_of(site):
    command = [sys.executable, "-P", Path(__file__).with_name("surface.py"), SNAPSHOT]
    environment = {**os.environ, "PYTHONPATH": str(site), "COLUMNS": "200"}
    done = subprocess.run(command, cwd=site.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_the_wheel_keeps_all_that_was_released(site):
    assert breaks(RELEASED, surface_of(site)) == []


@pytest.mark.slow
def test_a_wheel_that_drops_a_name_a_flag_or_a_route_is_caught(site):
    renamed = {"tutor_scope": "scope_of", "--dry-run": "--trial", '"/threads"': '"/talks"', "def renew(": "def again("}
    for source in site.rglob("*.py"):
        text = source.read_text(encoding="utf-8")
        for old, new in renamed.items():
            text = text.replace(old, new)
        source.write_text(text, encoding="utf-8")
    assert set(breaks(RELEASED, surface_of(site))) >= {
        "graph.agents.base:tutor_scope is gone",
        "command import lost --dry-run",
        "route GET /chat/threads is gone",
        "service.grants.renew is gone",
    }


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (["a", "b=", "c=", "*key=", "*more="], []),
        (["a=", "b=", "key="], []),
        (["a", "*key="], ["f lost b"]),
        (["a", "b=", "*renamed="], ["f lost key"]),
        (["b=", "a", "*key="], ["f changed its order"]),
        (["a", "c=", "b=", "*key="], ["f changed its order"]),
        (["a", "*b=", "*key="], ["f changed its order"]),
        (["a", "b", "*key="], ["f requires b"]),
        (["a", "b=", "*key=", "*more"], ["f requires more"]),
    ],
)
def test_only_additions_pass(now, expected):
    assert breaks({"f": ["a", "b=", "*key="]}, {"f": now, "g": ["new"]}) == expected
