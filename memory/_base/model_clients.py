"""Builds the configured chat model, calls it for memory's own work, and words its failures."""

import os
import re
from contextvars import Context, copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.runnables.config import var_child_runnable_config
from pydantic import BaseModel, SecretStr

from ..errors import InvalidInput, ModelError
from .config import Config

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

OPENAI_URL = "https://api.openai.com/v1"
_TIMEOUT_SECONDS = 120
_RETRIES = 2
_BAD_CREDENTIALS = {"UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException"}
_UNSUPPORTED = re.compile(r"support|requires|not (allowed|permitted|enabled)|unknown|unrecognized|extra", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|too many (input )?tokens", re.IGNORECASE)
Answer = TypeVar("Answer", bound=BaseModel)


def chat_model(config: Config, name: str, *, retries: int = _RETRIES) -> "BaseChatModel":
    """No temperature is set: some current models refuse one. The client libraries are slow to import."""
    if config.provider == "openai":
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(
            model=name,
            api_key=SecretStr(config.openai_api_key or "none"),
            base_url=config.openai_base_url or OPENAI_URL,
            timeout=_TIMEOUT_SECONDS,
            max_retries=retries,
            # Compatible servers have chat completions, and seldom the Responses API.
            use_responses_api=False if config.openai_base_url else None,
        )
    try:
        from botocore.config import Config as ClientConfig
        from langchain_aws import ChatBedrockConverse
    except ImportError:
        raise InvalidInput(
            "Bedrock needs an extra. Install it: pip install 'portable-learner-memory[bedrock]'"
        ) from None
    client = ClientConfig(read_timeout=_TIMEOUT_SECONDS, retries={"max_attempts": retries, "mode": "standard"})
    try:
        return ChatBedrockConverse(model_id=name, region_name=config.aws_region, config=client)
    except ValueError:
        raise InvalidInput(f"Cannot set up Bedrock for {name!r}. Check AWS_REGION and your AWS profile.") from None


def _status_and_code(error: Exception) -> tuple[int | None, str]:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode"), response.get("Error", {}).get("Code", "")
    return getattr(error, "status_code", None), ""


def failed_on_tools(error: Exception) -> bool:
    return _status_and_code(error)[0] in (400, 422, 500, 501) and "tool" in str(error).lower()


def refuses_tools(error: Exception) -> bool:
    """The server takes no tools at all, as opposed to stumbling on one call."""
    return failed_on_tools(error) and bool(_UNSUPPORTED.search(str(error)))


def model_error(error: Exception) -> ModelError:
    """A provider's own message may quote the key or the learner, so only its kind is passed on."""
    if isinstance(error, ModelError):
        return error
    status, code = _status_and_code(error)
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    if code in _BAD_CREDENTIALS or code == "AccessDeniedException" or "Credentials" in kinds:
        cause = "AWS refused the request. Check your AWS credentials, AWS_REGION and your access to the model."
    elif status in (401, 403):
        cause = "The model service refused the key. Check OPENAI_API_KEY, or set MODEL_PROVIDER=offline."
    elif status and _TOO_LONG.search(str(error)):
        cause = "The conversation is too long for the model. Start a new thread, or send a shorter message."
    elif status == 404 or code == "ValidationException" or (status == 400 and "model" in str(error).lower()):
        cause = "The model service does not accept that model. Check TUTOR_MODEL, EXTRACTION_MODEL and the address."
    elif status == 429:
        cause = "The model service is limiting requests, or the quota is spent. Wait a little, or check your plan."
    elif "Timeout" in kinds:
        cause = "The model service took too long to answer. Try again."
    elif "Connection" in kinds:
        cause = "The model service cannot be reached. Check the network and its address, or set MODEL_PROVIDER=offline."
    else:
        kind = f"HTTP {status}" if status else type(error).__name__
        cause = f"The model gave no usable answer ({kind}). Try again, or choose another model."
    return ModelError(cause)


def onnx_session(model: Path | bytes) -> Any:
    """A model that runs on this device's processor. It is safe to share between threads."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # short texts gain little from more, and idle threads spin
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def unobserved() -> Context:
    """Run a model in this to keep it from the graph's callbacks. A bound model ignores `{"callbacks": []}`."""
    context = copy_context()
    context.run(var_child_runnable_config.set, None)
    return context


def ask(model: "BaseChatModel", schema: type[Answer], instructions: str, data: str) -> Answer:
    """Keep `schema` free of bounds, defaults and dictionaries, which some providers refuse."""
    try:
        structured = model.with_structured_output(schema)
        answer = unobserved().run(structured.invoke, [("system", instructions), ("human", data)])
    except Exception as error:  # noqa: BLE001 - each provider has its own exceptions
        raise model_error(error) from None
    if not isinstance(answer, schema):
        raise ModelError("The extraction model answered in prose. Choose one that supports structured output.")
    return answer
