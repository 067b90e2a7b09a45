"""A chat model that carries a memory block without letting it out."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import PrivateAttr

from .._base.model_clients import unobserved
from .._recall.prompt_block import ECHOED, EchoFilter, defuse_fences, without_echo

NOTHING_TO_SAY = "Sorry, I lost my thread there. Could you say that again?"
_PASSED_ON = ("finish_reason", "stop_reason", "stopReason", "model_name")

Model = Runnable[LanguageModelInput, AIMessage]


def inject_memory_context(messages: Sequence[MessageLikeRepresentation], block: str) -> list[BaseMessage]:
    """The messages with the block at the end of the system prompt. No learner's or tool's text can pose as it."""
    safe = [_defused(m) if isinstance(m, HumanMessage | ToolMessage) else m for m in convert_to_messages(messages)]
    if not block:
        return safe
    if not safe or not isinstance(safe[0], SystemMessage):
        return [SystemMessage(block), *safe]
    prompt = safe[0].content
    content = f"{prompt}\n\n{block}" if isinstance(prompt, str) else [*prompt, {"type": "text", "text": f"\n\n{block}"}]
    return [safe[0].model_copy(update={"content": content}), *safe[1:]]


def _defused(message: BaseMessage) -> BaseMessage:
    content = _each_text(message.content, defuse_fences)
    return message if content == message.content else message.model_copy(update={"content": content})


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(part, change) for name, part in value.items()}
    if isinstance(value, list):
        return [_each_text(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


class Briefed(NamedTuple):
    block: str
    closing: str = ""
    """Added to a reply that calls no tool."""
    marks: Mapping[str, Any] = {}
    """Added to the reply's response metadata."""


class FencedModel(BaseChatModel):
    """The graph's callbacks and streams see only this model: its prompt has no block, and its reply has no echo of one.

    Only the reply's text and tool calls pass, because a model's reasoning may quote the block.
    """

    model_name: str | None = None
    _inner: Model = PrivateAttr()
    _brief: Callable[[list[BaseMessage]], Briefed] = PrivateAttr()

    @classmethod
    def around(cls, model: Model, brief: Callable[[list[BaseMessage]], Briefed]) -> "FencedModel":
        # LangChain chooses how to ask for structured output by these two.
        name = getattr(model, "model_name", None) or getattr(model, "model_id", None)
        fenced = cls(cache=False, profile=getattr(model, "profile", None), model_name=name and str(name))
        fenced._inner, fenced._brief = model, brief
        return fenced

    @property
    def _llm_type(self) -> str:
        return "learner-memory-fence"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> "FencedModel":
        bound = self._inner.bind_tools(tools, **options)  # type: ignore[attr-defined]
        return self.around(bound, lambda messages: self._briefed(messages, options))

    def _briefed(self, messages: list[BaseMessage], options: dict[str, Any]) -> Briefed:
        """A closing question would spoil a reply that must be JSON."""
        briefed = self._brief(messages)
        return briefed._replace(closing="") if options.get("response_format") else briefed

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        briefed = self._briefed(messages, options)
        prompt = inject_memory_context(messages, briefed.block)
        return _whole(unobserved().run(self._inner.invoke, prompt, **_with(stop, options)), briefed)

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        briefed = await asyncio.to_thread(self._briefed, messages, options)
        call = self._inner.ainvoke(inject_memory_context(messages, briefed.block), **_with(stop, options))
        return _whole(await asyncio.create_task(call, context=unobserved()), briefed)

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply, context = _Streamed(self._briefed(messages, options)), unobserved()
        prompt = inject_memory_context(messages, reply.briefed.block)
        chunks = context.run(self._inner.stream, prompt, **_with(stop, options))
        while (chunk := context.run(lambda: next(chunks, None))) is not None:
            yield from reply.feed(chunk)
        yield reply.finish()

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply, context = _Streamed(await asyncio.to_thread(self._briefed, messages, options)), unobserved()
        chunks = self._inner.astream(inject_memory_context(messages, reply.briefed.block), **_with(stop, options))

        async def next_chunk() -> AIMessage | None:
            return await anext(chunks, None)

        while (chunk := await asyncio.create_task(next_chunk(), context=context)) is not None:
            for piece in reply.feed(chunk):
                yield piece
        yield reply.finish()


class _Streamed:
    def __init__(self, briefed: Briefed) -> None:
        self.briefed = briefed
        self._echo = EchoFilter()
        self._so_far: Any = None
        self._said = False

    def feed(self, chunk: AIMessage) -> Iterator[ChatGenerationChunk]:
        self._so_far = chunk if self._so_far is None else self._so_far + chunk
        text = self._echo.feed(chunk.text)
        if text := (text if self._said else text.lstrip()):
            self._said = True
            yield ChatGenerationChunk(message=AIMessageChunk(content=text))

    def finish(self) -> ChatGenerationChunk:
        rest, fields = self._echo.finish(), _beside_the_text(self._so_far or AIMessage(""), self.briefed)
        if not self._said:
            rest = rest.strip() or ("" if fields["tool_calls"] else NOTHING_TO_SAY)
        rest += "" if fields["tool_calls"] else self.briefed.closing
        return ChatGenerationChunk(message=AIMessageChunk(content=rest, **fields))


def _whole(reply: AIMessage, briefed: Briefed) -> ChatResult:
    text = without_echo(reply.text).strip() or ("" if reply.tool_calls else NOTHING_TO_SAY)
    text += "" if reply.tool_calls else briefed.closing
    return ChatResult(generations=[ChatGeneration(message=AIMessage(text, **_beside_the_text(reply, briefed)))])


def _beside_the_text(reply: AIMessage, briefed: Briefed) -> dict[str, Any]:
    calls = [{**call, "args": _each_text(call["args"], without_echo)} for call in reply.tool_calls]
    marks = {name: value for name, value in reply.response_metadata.items() if name in _PASSED_ON} | {**briefed.marks}
    if without_echo(reply.text) != reply.text or calls != reply.tool_calls:
        marks[ECHOED] = True
    return {"tool_calls": calls, "usage_metadata": reply.usage_metadata, "response_metadata": marks}


def _with(stop: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "stop": stop} if stop else options
