"""`learner-memory doctor`. Each check does the real thing, and one that fails does not stop the rest."""

import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec

from learner_memory import InvalidInput, PortableMemoryError, PortableMemoryService, StorageError
from learner_memory._base.config import Config
from learner_memory._base.model_clients import chat_model, model_error
from learner_memory._base.validation import counted
from learner_memory._recall.embedders import embedder_loader
from learner_memory.service import parts_of

_PROBLEMS_SHOWN = 5


def check_everything() -> int:
    results: list[bool] = []

    def check(name: str, work: Callable[[], str]) -> bool:
        try:
            ok, found = True, work()
        except PortableMemoryError as error:
            ok, found = False, str(error)
        print(f"{'ok' if ok else 'FAILED':<7}{name:<15}{found}", flush=True)
        results.append(ok)
        return ok

    if not check("configuration", _configuration):
        return 1
    config, opened = Config.from_env(), []
    with ExitStack() as stack:

        def storage() -> str:
            opened.append(stack.enter_context(PortableMemoryService.from_env(extraction_model=None, embedder=None)))
            return _storage(config, opened[0])

        if config.storage_backend == "sqlite" and not config.sqlite_file.exists():
            check("storage", lambda: f"there is no store in {config.home} yet; the first use makes one")
        elif check("storage", storage):
            check("audit chains", lambda: _chains(opened[0]))
    check("model", lambda: _model(config))
    check("embedder", lambda: _embedder(config))
    if find_spec("limits") and find_spec("argon2") and find_spec("fastapi"):
        check("server", _server)
    return int(not all(results))


def _configuration() -> str:
    config = Config.from_env()
    key = "MEMORY_SECRET_KEY" if config.secret_key else "Secrets Manager" if config.secret_id else config.key_file
    return f"{config.provider} model, {config.store_name}, key from {key}"


def _storage(config: Config, service: PortableMemoryService) -> str:
    documents, probe = parts_of(service).gate.documents, uuid.uuid4().hex
    documents.change("health", probe, lambda _: {"probe": probe})
    if documents.get("health", probe) != {"probe": probe}:
        raise StorageError("A row that was just written could not be read back. Check that reads go to the primary.")
    documents.change("health", probe, lambda _: None)
    if config.s3_bucket:
        parts_of(service).exporter.store.save(probe, "probe", "txt", "")
        parts_of(service).exporter.store.discard(probe)
    learners = counted(len(parts_of(service).gate.directory.learners()), "learner")
    return f"written and read{', the bucket too' * bool(config.s3_bucket)}; {learners}"


def _chains(service: PortableMemoryService) -> str:
    found = service.audit_log.verify()
    if not found.ok:
        shown = " ".join(found.problems[:_PROBLEMS_SHOWN])
        raise StorageError(f"{len(found.problems)} broken. {shown} Compare with a backup.")
    return f"{found.entries:,} entries verify"


def _model(config: Config) -> str:
    if config.provider == "offline":
        return "the built-in offline tutor; set OPENAI_API_KEY or MODEL_PROVIDER for a language model"
    names = dict.fromkeys([config.tutor_model, config.extraction_model])
    for model in [chat_model(config, name, retries=0) for name in names]:
        try:
            model.invoke("Reply with the word OK.")
        except Exception as error:  # noqa: BLE001 - worded by its kind
            raise model_error(error) from None
    return f"{' and '.join(names)} answered"


def _embedder(config: Config) -> str:
    if not (load := embedder_loader(config.embedder, config)):
        return "none, so search goes by words alone"
    try:
        load().embed_query("fractions")
    except Exception as error:  # noqa: BLE001 - its message may quote a key
        cause = error if isinstance(error, PortableMemoryError) else f"It failed with {type(error).__name__}."
        raise InvalidInput(f"{cause} Search goes by words alone until it works, or set EMBEDDER=none.") from None
    return f"{config.embedder} answered"


def _server() -> str:
    from api.http.settings import ServerSettings

    settings = ServerSettings.from_env(os.environ)
    return f"settings are valid; registration is {'open' if settings.open_registration else 'by code'}"
