"""How each provider's API carries a model's turn, and the results of its tools."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = Any


@dataclass(frozen=True)
class Call:
    """A tool that the model uses. A text is the input of a tool that takes no JSON."""

    tool: str
    arguments: dict[str, Json] | str


Turn = Call | str


@dataclass(frozen=True)
class Dialect:
    results: Callable[[Json], list[str]]
    stream: Callable[[Turn, str], Iterator[Json]]


def text_of(content: Json) -> str:
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content)
    if isinstance(content, dict):
        return text_of(content["text"] if "text" in content else list(content.values()))
    return str(content)


def anthropic_results(request: Json) -> list[str]:
    contents = [it["content"] for it in request["messages"] if isinstance(it["content"], list)]
    blocks = [block for content in contents for block in content]
    return [text_of(it.get("content", "")) for it in blocks if it["type"] == "tool_result"]


def anthropic_stream(turn: Turn, name: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "model": "mock", "content": []}
    block: Json
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    reason = "tool_use" if isinstance(turn, Call) else "end_turn"
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses_results(request: Json) -> list[str]:
    outputs = [it for it in request["input"] if it.get("type", "").endswith("call_output")]
    return [text_of(it["output"]) for it in outputs]


def responses_stream(turn: Turn, name: str) -> Iterator[Json]:
    item: Json
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(turn.arguments, str):
        item = {"type": "custom_tool_call", "name": turn.tool, "input": turn.arguments}
    else:
        item = {"type": "function_call", "name": turn.tool, "arguments": json.dumps(turn.arguments)}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item | {"call_id": name}}
    yield {"type": "response.completed", "response": {"id": name}}


def chat_results(request: Json) -> list[str]:
    """aider has no tools, so each of the user's messages after the mock's own is a result."""
    messages = request["messages"]
    own = [index for index, it in enumerate(messages) if CHAT_MARK in text_of(it["content"])]
    ends = [*own[1:], len(messages)]
    between = (messages[start + 1 : end] for start, end in zip(own, ends, strict=False))
    return [text_of([it["content"] for it in part]) for part in between]


CHAT_MARK = "The mock says:"


def chat_stream(turn: Turn, name: str) -> Iterator[Json]:
    text = turn if isinstance(turn, str) else turn.arguments
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    delta = {"role": "assistant", "content": f"{CHAT_MARK}\n\n{text}"}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


def gemini_results(request: Json) -> list[str]:
    parts = [part for content in request["contents"] for part in content["parts"]]
    return [text_of(it["functionResponse"]["response"]) for it in parts if "functionResponse" in it]


def gemini_stream(turn: Turn, _: str) -> Iterator[Json]:
    part: Json = {"text": turn}
    if isinstance(turn, Call):
        part = {"functionCall": {"name": turn.tool, "args": turn.arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def code_assist_stream(turn: Turn, name: str) -> Iterator[Json]:
    return ({"response": event} for event in gemini_stream(turn, name))


BY_PATH = {
    "/messages": Dialect(anthropic_results, anthropic_stream),
    "/responses": Dialect(responses_results, responses_stream),
    "/chat/completions": Dialect(chat_results, chat_stream),
    "v1internal:streamGenerateContent": Dialect(
        lambda request: gemini_results(request["request"]), code_assist_stream
    ),
    ":streamGenerateContent": Dialect(gemini_results, gemini_stream),
}
