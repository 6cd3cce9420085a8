"""Shapes a Chat Completions request so that strict servers take it."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from nanoclaw.gateway.models.quirks.streams import Json, mended_response

SYSTEM_ROLE = "system role"
# What a request can do without, and the words by which a refusal names it.
OPTIONAL = {
    "stream_options": r"stream_options|include_usage",
    "max_completion_tokens": r"max_completion_tokens",
    "reasoning_effort": r"reasoning.?effort|support thinking|think value",
    "tool_choice": r"tool_choice",
    "parallel_tool_calls": r"parallel_tool_calls",
    "prompt_cache_key": r"prompt_cache_key",
    SYSTEM_ROLE: r"system (role|messages?|prompts?) (is |are )?not supported|developer instruction is not enabled",
}
UNKNOWN = r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|extra|not (permitted|allowed|enabled)|invalid"


class TolerantCompletions:
    """Stands in for the SDK's `chat.completions.create`. It learns which fields the server refuses."""

    def __init__(self, create: Callable[..., Awaitable[Any]]) -> None:
        self._create = create
        self._refused: set[str] = set()

    async def __call__(self, **arguments: Any) -> Any:
        refused = set(self._refused)
        while True:
            try:
                stream = await self._create(**_shaped(arguments, refused))
                break
            except Exception as error:
                if not (named := _named_in(error, arguments) - refused):
                    raise
                refused |= named
        self._refused |= refused - {"reasoning_effort"}  # It may take another level.
        if arguments.get("stream"):
            stream.response = mended_response(stream.response)
        return stream


def refuses_system_role(error: Exception) -> bool:
    return SYSTEM_ROLE in _named_in(error, {})


def _named_in(error: Exception, arguments: Json) -> set[str]:
    said = str(error).lower()
    if getattr(error, "status_code", None) not in (400, 422, 500) or not re.search(UNKNOWN, said):
        return set()
    if re.search(r"too large|context", said):  # The field is known, and its value does not fit.
        return set()
    sent = {SYSTEM_ROLE, *(name for name, value in arguments.items() if value)}
    return {name for name, words in OPTIONAL.items() if name in sent and re.search(words, said)}


def _shaped(arguments: Json, refused: set[str]) -> Json:
    shaped = {name: value for name, value in arguments.items() if name not in refused}
    if "max_completion_tokens" in refused and arguments.get("max_completion_tokens"):
        shaped["max_tokens"] = arguments["max_completion_tokens"]
    messages = arguments["messages"]
    if SYSTEM_ROLE in refused:
        messages = [each | {"role": "user"} if each["role"] == "system" else each for each in messages]
    return shaped | {"messages": alternating(messages)}


def alternating(messages: list[Json]) -> list[Json]:
    """Join messages in a row that have the same role. Many chat templates refuse them."""
    joined: list[Json] = []
    for message in messages:
        last = joined[-1] if joined else {}
        if last.get("role") == message["role"] != "tool" and not last.get("tool_calls"):
            joined[-1] = last | message | {"content": _joined(last.get("content"), message.get("content"))}
        else:
            joined.append(message)
    return joined


def _joined(*contents: str | list[Json] | None) -> str | list[Json]:
    present = [each for each in contents if each]
    if all(isinstance(each, str) for each in present):
        return "\n".join(map(str, present))
    return [
        block for each in present for block in ([{"type": "text", "text": each}] if isinstance(each, str) else each)
    ]
