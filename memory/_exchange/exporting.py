"""Exports of what one grant can see, and where a tutor puts one that the learner asked for."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from .._base import aws
from .._base.config import Config
from .._base.validation import Progress
from .._gate.gate import Gate
from .._gate.row_layout import Partition
from .._gate.view import View
from .._recall.entity_graph import entity_graph
from ..errors import AccessDenied, InvalidInput, NotFound, StorageError
from ..grants import Grant, GrantKind
from ..schema import MemoryItem, SourceType, Status, effective_source
from .contents import Snapshot
from .proofs import Signer, sign_clr
from .writers import FORMATS
from .writers.turtle import LearnerGraph

_LINK_SECONDS = 900
_THE_BUCKET = "the bucket that S3_BUCKET names"
T = TypeVar("T")

EVERYTHING, TRANSFER, COLLEGE = "everything", "transfer", "college_application"
_ALIASES = {"rdf": "turtle", "ttl": "turtle"}
_ORDER = (SourceType.USER_DECLARED, SourceType.ASSESSED, SourceType.MODEL_INFERRED)


class ExportStore(Protocol):
    def save(self, owner: str, stem: str, extension: str, text: str) -> str:
        """Returns where the learner finds it."""

    def discard(self, owner: str) -> None: ...


def export_store(config: Config | None) -> ExportStore:
    if config is None or config.storage_backend == "memory":
        return _Folder(None)
    return _Bucket(config.s3_bucket, config.aws_region) if config.s3_bucket else _Folder(config.home / "exports")


class _Folder:
    def __init__(self, root: Path | None) -> None:
        self._root = root

    def save(self, owner: str, stem: str, extension: str, text: str) -> str:
        try:
            self._root = self._root or Path(tempfile.mkdtemp(prefix="learner-memory-"))
            (self._root / owner).mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, path = tempfile.mkstemp(dir=self._root / owner, prefix=f"{stem}-", suffix=f".{extension}")
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
                file.write(text)
        except OSError as error:
            raise StorageError(f"Cannot save the export: {error.strerror}. Check the space in MEMORY_HOME.") from None
        return path

    def discard(self, owner: str) -> None:
        if self._root and (folder := self._root / owner).exists():
            try:
                shutil.rmtree(folder)
            except FileNotFoundError:
                return  # another process is doing the same
            except OSError as error:
                raise StorageError(f"Cannot remove {folder}: {error.strerror}. Check its permissions.") from None


class _Bucket:
    def __init__(self, bucket: str, region: str) -> None:
        self._bucket, self._s3 = bucket, aws.client("s3", region)

    def save(self, owner: str, stem: str, extension: str, text: str) -> str:
        place = {"Bucket": self._bucket, "Key": f"exports/{owner}/{stem}-{uuid.uuid4().hex}.{extension}"}
        with aws.explained(_THE_BUCKET):
            self._s3.put_object(**place, Body=text.encode(), ContentDisposition="attachment")
            return str(self._s3.generate_presigned_url("get_object", place, _LINK_SECONDS))

    def discard(self, owner: str) -> None:
        with aws.explained(_THE_BUCKET):
            pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=f"exports/{owner}/")
            for key in [found["Key"] for page in pages for found in page.get("Contents", ())]:
                self._s3.delete_object(Bucket=self._bucket, Key=key)


class Exporter:
    def __init__(self, gate: Gate, signer: Signer, store: ExportStore) -> None:
        self._gate = gate
        self._signer = signer
        self.store = store

    def write(
        self, name: str, learner_id: str | None, grant: Grant, purpose: str | None, progress: Progress | None = None
    ) -> Any:
        """What the format's writer returns: text, or JSON."""
        chosen = FORMATS[name]
        collect = self._graph if chosen.of_graph else self._snapshot
        document: Any = chosen.write(self._read(name, learner_id, grant, purpose, collect))
        # Signed after the read, so that the learner's record is not held meanwhile.
        return sign_clr(document, self._signer, progress) if chosen.signed else document

    def text(self, format_name: str, grant: Grant, purpose: str | None, progress: Progress | None) -> str:
        document = self.write(_known_format(format_name), None, grant, purpose, progress)
        return document if isinstance(document, str) else json.dumps(document, ensure_ascii=False) + "\n"

    def preview(self, grant: Grant, purpose: str | None) -> list[MemoryItem]:
        snapshot = self._read(None, None, grant, purpose, self._snapshot)
        return [history[-1] for history in snapshot.histories]

    def save(self, format_name: str, grant: Grant) -> str:
        """Returns a private file's path, or a link that lasts a short while."""
        text, name = self.text(format_name, grant, None, None), _known_format(format_name)
        owner = self._gate.directory.partition(grant.learner_id).name
        return self.store.save(owner, name, FORMATS[name].extension, text)

    def discard(self, partition: Partition) -> None:
        """Removes what `save` wrote for this learner."""
        self.store.discard(partition.name)

    def _read(
        self,
        format_name: str | None,
        learner_id: str | None,
        grant: Grant,
        purpose: str | None,
        collect: Callable[[View], T],
    ) -> T:
        """With no format it is a preview, which the audit log must not count as an export."""

        def work(view: View) -> T:
            if learner_id not in (None, view.grant.learner_id):
                raise AccessDenied("The grant is for another learner. Use that learner's own grant.")
            if format_name:
                view.event.details["format"] = format_name
            _narrow_to_purpose(view)
            return collect(view)

        is_owner = isinstance(grant, Grant) and grant.kind is GrantKind.OWNER
        operation = "export" if format_name else "export_preview"
        return self._gate.read(grant, operation, work, purpose=purpose or (EVERYTHING if is_owner else None))

    def _snapshot(self, view: View) -> Snapshot:
        view.count_available(active_only=False)
        items = [e.item for e in view.entries() if view.event.purpose != COLLEGE or e.item.status is Status.ACTIVE]
        items.sort(key=lambda item: _ORDER.index(effective_source(item)))
        return Snapshot(
            learner_id=view.grant.learner_id,
            learner_urn=self._learner_urn(view),
            issuer_id=self._signer.did,
            created_at=view.now,
            purpose=view.event.purpose or view.purpose,
            partial=not view.is_owner,
            histories=view.release_histories(item.memory_id for item in items),
        )

    def _graph(self, view: View) -> LearnerGraph:
        graph = entity_graph(view)
        if not view.event.returned:
            raise NotFound("There is nothing to export: this grant sees no people, places or properties.")
        return LearnerGraph(graph, self._learner_urn(view))

    def _learner_urn(self, view: View) -> str:
        return self._gate.keyring.urn("export-learner", view.grant.learner_id)


def _known_format(name: str) -> str:
    known = _ALIASES.get(str(name).lower(), str(name).lower())
    if known not in FORMATS:
        raise InvalidInput(f"The format {{given}} is not known. Use one of: {', '.join(FORMATS)}.", given=repr(name))
    return known


def _narrow_to_purpose(view: View) -> None:
    """The ready-made purposes. A mistyped one must not quietly export everything."""
    if view.purpose == COLLEGE:
        view.narrow(COLLEGE, include_inferred=False)
    elif view.is_owner and view.purpose == TRANSFER:
        view.narrow("tutoring", include_inferred=True)
    elif view.is_owner and view.purpose != EVERYTHING:
        raise InvalidInput(
            f"The purpose {{given}} is not known. Use {EVERYTHING}, {TRANSFER} or {COLLEGE}.", given=repr(view.purpose)
        )
