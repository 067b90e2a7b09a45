"""`import learner_memory`, from the wheel and in a checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import learner_memory

pytestmark = pytest.mark.slow
SAME_CLASSES = """
import memory.service, learner_memory
from memory.errors import InvalidInput
from memory.providers import MemoryProviderRegistry
from learner_memory import providers
assert memory.service.PortableMemoryService is learner_memory.PortableMemoryService
assert (InvalidInput, MemoryProviderRegistry) == (learner_memory.InvalidInput, providers.MemoryProviderRegistry)
"""
REMEMBERS = """
import api, graph, memory
from learner_memory import *
from learner_memory import middleware, providers
assert api.MINE and graph.MINE and memory.MINE
service = PortableMemoryService(embedder=None)
[decision] = service.observe("im bad at fracions", grant=service.grants.owner("sam"))
assert decision.content == "Struggles with fractions"
"""


def python(*arguments, cwd, site=""):
    env = {**os.environ, "PYTHONPATH": str(site)}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True)


@pytest.fixture
def project(tmp_path):
    """A user's project, with modules of its own under our other names."""
    (folder := tmp_path / "project" / "api").mkdir(parents=True)
    for name in ("memory.py", "graph.py", "api/__init__.py"):
        (folder.parent / name).write_text("MINE = True\n")
    return folder.parent


def test_it_works_beside_a_users_own_modules(site, project):
    assert (site / "learner_memory/_extraction/tagger.onnx").is_file()
    assert python("-c", REMEMBERS, cwd=project, site=site).stderr == ""


def test_with_no_clash_the_released_name_gives_the_same_classes(site):
    assert python("-c", SAME_CLASSES, cwd=site.parent, site=site).stderr == ""


def test_so_it_does_in_a_checkout():
    assert python("-c", SAME_CLASSES, cwd=Path(__file__).parents[2]).stderr == ""


def test_a_type_checker_sees_it(site, project):
    (project / "use.py").write_text("from learner_memory import Scope\n\nnumber: int = Scope(agent_id='a').agent_id\n")
    checked = python("-m", "mypy", "--follow-imports=silent", "use.py", cwd=project, site=site)
    assert 'expression has type "str", variable has type "int"' in checked.stdout


def test_a_name_that_is_not_public_is_missing():
    with pytest.raises(AttributeError, match="Gate"):
        _ = learner_memory.Gate
