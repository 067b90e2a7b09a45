"""One JSON log line and one measurement for each request, with nothing in them that a user sent."""

import json
import logging
import os
import secrets
import time
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from http import HTTPMethod
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.http.errors import as_api_error, error_response

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_OURS = ("api", "graph", "memory")
log = logging.getLogger("api.requests")

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)  # a model can take a minute
_WEBSOCKET_STATUS = {"websocket.accept": 101, "websocket.close": 403}
_CALLER_LEFT = 499


class JsonFormatter(logging.Formatter):
    """Only our own messages are written to be safe. Of others, and of exceptions, it says where they came from."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
        }
        package = record.name.partition(".")[0]
        if package in _OURS:
            line |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        elif package == "uvicorn":
            line["message"] = str(record.msg).strip()  # its arguments hold addresses and query strings
        else:
            line["source"] = _place(record.pathname, record.lineno)
        if current := request_id.get():
            line["request_id"] = current
        if record.exc_info and record.exc_info[0]:
            line["exception"] = record.exc_info[0].__name__
            line["stack"] = [_place(frame.filename, frame.lineno) for frame in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(line)


def _place(filename: str, line: int | None) -> str:
    return f"{'/'.join(Path(filename).parts[-3:])}:{line}"


def log_as_json() -> None:
    """To standard error. It replaces the handlers that a command starts with, which would swallow everything."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("memory.recall").handlers.clear()
    for package in _OURS:
        logging.getLogger(package).setLevel(logging.INFO)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Counter(
            "http_requests", "Requests answered.", ("method", "route", "status"), registry=self._registry
        )
        self.seconds = Histogram(
            "http_request_duration_seconds",
            "Time to the end of the response.",
            ("method", "route"),
            buckets=_BUCKETS,
            registry=self._registry,
        )

    def text(self) -> bytes:
        """With several workers, the sum of them all."""
        if not os.environ.get(SHARED_METRICS):
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)


class Observed:
    """Also answers for an exception that nothing else handled, so that no traceback with its message is logged."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started, status, this_request = time.perf_counter(), 0, secrets.token_hex(8)
        earlier = request_id.set(this_request)

        async def noted(message: Message) -> None:
            nonlocal status
            status = status or message.get("status") or _WEBSOCKET_STATUS.get(message["type"], 0)
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Request-ID"] = this_request
            await send(message)

        try:
            await self._app(scope, receive, noted)
        except ClientDisconnect:
            pass
        except Exception as error:  # noqa: BLE001 - logged, and answered as a 500
            answer = as_api_error(error)
            if not status:
                await error_response(answer)(scope, receive, noted)
        finally:
            self._record(scope, status or _CALLER_LEFT, time.perf_counter() - started)
            request_id.reset(earlier)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "unmatched")
        if scope["type"] == "websocket":
            method = "WEBSOCKET"
        else:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
            self._metrics.seconds.labels(method, route).observe(seconds)
        self._metrics.requests.labels(method, route, status).inc()
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        log.info("request", extra={"fields": fields})
