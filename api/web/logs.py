"""Where `log_as_json` was released."""

from api.http.monitoring import log_as_json

__all__ = ["log_as_json"]
