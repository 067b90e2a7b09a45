import os
import subprocess
import sys
from pathlib import Path

import pytest

from learner_memory._base.config import Config, load_env_file
from learner_memory.errors import InvalidInput


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_env_file_is_read_as_editors_save_it(encoding):
    Path(".env").write_bytes("# mine\r\nexport TUTOR_MODEL = 'Zoë' \r\n".encode(encoding))
    load_env_file()
    assert Config.from_env().tutor_model == "Zoë"


def test_the_env_file_is_read_in_an_ascii_locale():
    Path(".env").write_text("MEMORY_HOME=Zoë\n", encoding="utf-8")
    del os.environ["MEMORY_HOME"]
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code = "from learner_memory._base.config import *; load_env_file(); Config.from_env().home.mkdir()"
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    assert Path("Zoë").is_dir()


def test_the_shell_wins_over_the_file(home):
    Path(".env").write_text("MEMORY_HOME=elsewhere\n")
    load_env_file()
    assert Config.from_env().home == home


def test_a_bad_line_is_named_and_not_quoted():
    Path(".env").write_text("# mine\n\nOPENAI_API_KEY sk-secret\n")
    with pytest.raises(InvalidInput, match="Line 3") as raised:
        load_env_file()
    assert "secret" not in str(raised.value)


def test_the_example_file_sets_nothing():
    before = dict(os.environ)
    load_env_file(Path(__file__).parents[3] / ".env.example")
    assert dict(os.environ) == before


@pytest.mark.parametrize("written", ["~/notes", "$HOME/notes"])
def test_the_home_folder_is_expanded(written):
    assert Config.from_env({"MEMORY_HOME": written}).home == Path.home() / "notes"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MODEL_PROVIDER", "openai"),
        ("OPENAI_API_KEY", "“sk-1”"),
        ("OPENAI_BASE_URL", "localhost:11434"),
        ("STORAGE_BACKEND", "mysql"),
        ("MEMORY_HOME", "~learner-memory"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InvalidInput, match=name):
        Config.from_env({name: value})


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "OPENAI_BASE_URL", "DYNAMODB_ENDPOINT", "LANGGRAPH_URL"])
def test_a_secret_is_never_shown(name):
    with pytest.raises(InvalidInput, match=name) as raised:
        Config.from_env({name: "me:“secret”@host"})
    assert "secret" not in str(raised.value) and raised.value.__context__ is None


def test_a_mapping_stands_in_for_the_whole_environment(monkeypatch):
    monkeypatch.setenv("S3_BUCKET", "real")
    config = Config.from_env({"EMBEDDER": " None ", "RECALL_TOP_K": "3", "REFLECT_HOURS": " "})
    assert (config.s3_bucket, config.embedder, config.recall.top_k, config.reflect_hours) == (None, "none", 3, 1)
