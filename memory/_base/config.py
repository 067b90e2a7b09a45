"""Settings, read from the environment."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import Field

from ..errors import InvalidInput
from .text_files import decode_text
from .validation import Value

PROVIDERS = ("openai", "bedrock", "offline")
EMBEDDERS = ("local", "openai", "bedrock", "none")
BACKENDS = ("sqlite", "memory", "dynamodb", "postgres")
_TUTOR_MODELS = {"openai": "gpt-6.1-terra", "bedrock": "us.anthropic.claude-sonnet-5-5", "offline": "offline"}
_EXTRACTION_MODELS = {"openai": "gpt-6-luna", "bedrock": "us.anthropic.claude-haiku-5-5", "offline": "offline"}


class RecallSettings(Value):
    top_k: Annotated[int, Field(ge=0, le=100)] = 8
    """How many relevant memories a prompt gets beside the standing needs."""
    min_relevance: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] = 0.3
    """The cosine similarity that a text must reach when it shares no word with the query."""
    token_budget: Annotated[int, Field(ge=120, le=100_000)] = 1_500


@dataclass(frozen=True)
class Config:
    provider: str
    tutor_model: str
    extraction_model: str
    openai_api_key: str | None = field(repr=False)
    openai_base_url: str | None
    aws_region: str
    storage_backend: str
    home: Path
    mastery_model: Path | None
    skill_map: Path | None
    embedder: str
    embedding_model: str | None
    recall: RecallSettings
    trusted_issuers: tuple[str, ...]
    database_url: str | None = field(repr=False)
    dynamodb_endpoint: str | None
    dynamodb_table: str
    secret_key: str | None = field(repr=False)
    secret_id: str | None
    s3_bucket: str | None
    langgraph_url: str | None
    retention_days: int | None
    reflect_hours: int

    @property
    def sqlite_file(self) -> Path:
        return self.home / "memory.sqlite3"

    @property
    def key_file(self) -> Path:
        return self.home / "secret.key"

    @property
    def store_name(self) -> str:
        """For people. It holds no password."""
        table = f"the DynamoDB table {self.dynamodb_table} at {self.dynamodb_endpoint or self.aws_region}"
        names = {"sqlite": str(self.sqlite_file), "postgres": "the PostgreSQL database", "dynamodb": table}
        return names.get(self.storage_backend, "a store in memory")

    def require_lasting(self, host: str) -> None:
        """For hosts whose disk is thrown away."""
        if self.storage_backend not in ("dynamodb", "postgres"):
            raise InvalidInput(f"{host} throws its disk away. Set STORAGE_BACKEND to dynamodb or postgres.")
        if not (self.secret_key or self.secret_id):
            raise InvalidInput(
                f"{host} would throw the key file away. Set MEMORY_SECRET_KEY, or name a secret in MEMORY_SECRET_ID."
            )

    @classmethod
    def from_env(cls, environ: Mapping[str, str] | None = None) -> Self:
        env = {name: value.strip() for name, value in (os.environ if environ is None else environ).items()}
        key, base_url = env.get("OPENAI_API_KEY") or None, env.get("OPENAI_BASE_URL") or None
        provider = _choice(env, "MODEL_PROVIDER", PROVIDERS, "openai" if key or base_url else "offline")
        if provider == "openai":
            _check_openai(key, _address(env, "OPENAI_BASE_URL", "http://127.0.0.1:11434/v1"))
        embedder = _choice(env, "EMBEDDER", EMBEDDERS, "local")
        if embedder == "openai" and not (key or base_url):
            raise InvalidInput("EMBEDDER is openai but there is no key. Set OPENAI_API_KEY, or set EMBEDDER=local.")
        backend = _choice(env, "STORAGE_BACKEND", BACKENDS, "sqlite")
        if backend == "postgres" and not env.get("DATABASE_URL"):
            example = "postgresql://user:password@host:5432/database"
            raise InvalidInput(f"STORAGE_BACKEND is postgres but there is no DATABASE_URL. Set it like {example}.")
        tutor_model = env.get("TUTOR_MODEL")
        # A server of one's own is unlikely to have OpenAI's small model, so its one named model does both jobs.
        extraction_model = env.get("EXTRACTION_MODEL") or (tutor_model if provider == "openai" and base_url else None)
        return cls(
            provider=provider,
            tutor_model=tutor_model or _TUTOR_MODELS[provider],
            extraction_model=extraction_model or _EXTRACTION_MODELS[provider],
            openai_api_key=key,
            openai_base_url=base_url,
            aws_region=env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1",
            mastery_model=_file(env, "MASTERY_MODEL"),
            skill_map=_file(env, "SKILL_MAP"),
            embedder=embedder,
            embedding_model=env.get("EMBEDDING_MODEL") or None,
            recall=_recall_settings(env),
            trusted_issuers=tuple(env.get("TRUSTED_ISSUERS", "").replace(",", " ").split()),
            storage_backend=backend,
            database_url=env.get("DATABASE_URL") or None,
            dynamodb_endpoint=_address(env, "DYNAMODB_ENDPOINT", "http://127.0.0.1:8000"),
            dynamodb_table=env.get("DYNAMODB_TABLE") or "learner-memory",
            secret_key=env.get("MEMORY_SECRET_KEY") or None,
            secret_id=env.get("MEMORY_SECRET_ID") or None,
            s3_bucket=env.get("S3_BUCKET") or None,
            langgraph_url=_address(env, "LANGGRAPH_URL", "http://127.0.0.1:2024"),
            retention_days=_count(env, "RETENTION_DAYS", 36_500),
            reflect_hours=_count(env, "REFLECT_HOURS", 720) or 1,
            home=_home(env.get("MEMORY_HOME")),
        )


def _home(written: str | None) -> Path:
    try:
        return Path(os.path.expandvars(written or "") or user_data_path("portable-learner-memory", False)).expanduser()
    except RuntimeError:
        raise InvalidInput(f"MEMORY_HOME is {written!r}, which names no user's folder. Write it like ~/name.") from None


def _choice(env: Mapping[str, str], name: str, choices: tuple[str, ...], default: str) -> str:
    value = env.get(name, "").lower() or default
    if value not in choices:
        raise InvalidInput(f"{name} is {env[name]!r}, which is not known. Set it to one of: {', '.join(choices)}.")
    return value


def _file(env: Mapping[str, str], name: str) -> Path | None:
    path = Path(env[name]).expanduser() if env.get(name) else None
    if path and not path.is_file():
        raise InvalidInput(f"{name} is {env[name]!r}, which is not a file. Check the path.")
    return path


def _recall_settings(env: Mapping[str, str]) -> RecallSettings:
    settings = RecallSettings()
    for setting in RecallSettings.model_fields:
        if value := env.get(name := f"RECALL_{setting.upper()}"):
            try:
                settings = settings.replace(**{setting: value})
            except InvalidInput as error:
                raise InvalidInput(f"{name} is wrong. {error}") from None
    return settings


def _check_openai(key: str | None, base_url: str | None) -> None:
    if not (key or base_url):
        raise InvalidInput(
            "MODEL_PROVIDER is openai but there is no key. Set OPENAI_API_KEY, or set MODEL_PROVIDER=offline."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput("OPENAI_API_KEY holds a character that no key has, such as a curly quote. Paste it again.")


def _address(env: Mapping[str, str], name: str, example: str) -> str | None:
    if not env.get(name):
        return None
    with suppress(ValueError):
        parts = urlsplit(env[name])
        if parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0:
            return env[name]
    raise InvalidInput(f"{name} is not a web address. Write it like {example}.")


def _count(env: Mapping[str, str], name: str, most: int) -> int | None:
    if not env.get(name):
        return None
    with suppress(ValueError):
        if 1 <= int(env[name]) <= most:
            return int(env[name])
    raise InvalidInput(f"{name} is {env[name]!r}. Set it to a whole number from 1 to {most:,}, or leave it out.")


def load_env_file(path: Path = Path(".env")) -> None:
    """For commands, never at import. What the shell has set wins over the file."""
    if not path.is_file():
        return
    try:
        text = decode_text(path.read_bytes()).replace("\x00", "").replace("\x1a", "").replace("\u00a0", " ")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and (binding.value is None or "=" in binding.key)):
            skipped = binding.original.string[: -len(binding.original.string.lstrip())].count("\n")
            raise InvalidInput(f"Line {binding.original.line + skipped} of {path} is not NAME=value. Fix or remove it.")
    for name, value in dotenv_values(stream=io.StringIO(text)).items():
        try:
            os.environ.setdefault(name, value or "")
        except UnicodeEncodeError:  # an ASCII locale: pass the bytes on as UTF-8
            os.environ.setdefault(os.fsdecode(name.encode()), os.fsdecode((value or "").encode()))
