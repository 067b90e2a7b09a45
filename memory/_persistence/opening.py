"""Opens the configured backend, and finds its key."""

from .._base import aws
from .._base.config import Config
from .._base.keys import Keyring, keyring_from_text, load_keyring
from ..errors import InvalidInput, PortableMemoryError
from .backend import Backend
from .dynamodb import DynamoDbBackend
from .in_memory import InMemoryBackend
from .migrations import FORMAT_ROW
from .sqlite import SqliteBackend


def open_store(config: Config) -> tuple[Backend, Keyring]:
    backend = open_backend(config)
    try:
        if keyring := configured_keyring(config):
            return backend, keyring
        if config.storage_backend == "memory":
            return backend, Keyring()
        return backend, load_keyring(config.key_file, create=backend.row(*FORMAT_ROW) is None)
    except PortableMemoryError:
        backend.close()
        raise


def open_backend(config: Config) -> Backend:
    if config.storage_backend == "memory":
        return InMemoryBackend()
    if config.storage_backend == "sqlite":
        return SqliteBackend(config.sqlite_file)
    if config.storage_backend == "dynamodb":
        backend = DynamoDbBackend(config.dynamodb_table, config.aws_region, config.dynamodb_endpoint)
        if aws.is_local(config.dynamodb_endpoint):  # a stand-in forgets its tables when it stops
            backend.create_table()
        return backend
    try:
        from .postgres import PostgresBackend
    except ImportError:
        raise InvalidInput(
            "PostgreSQL needs an extra. Install it: pip install 'portable-learner-memory[postgres]'"
        ) from None
    return PostgresBackend(config.database_url or "")


def configured_keyring(config: Config) -> Keyring | None:
    """The key from the environment or from Secrets Manager. None means that it lives in the key file."""
    if config.secret_key:
        return keyring_from_text(config.secret_key, "MEMORY_SECRET_KEY")
    if not config.secret_id:
        return None
    secrets = aws.client("secretsmanager", config.aws_region)
    with aws.explained("the secret that MEMORY_SECRET_ID names"):
        text = secrets.get_secret_value(SecretId=config.secret_id).get("SecretString", "")
    return keyring_from_text(text, "The secret that MEMORY_SECRET_ID names")
