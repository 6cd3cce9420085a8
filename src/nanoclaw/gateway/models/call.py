"""One attempt at one model."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from pydantic_ai import direct
from pydantic_ai import messages as ai
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.settings import ModelSettings

from nanoclaw.core.model_names import LOCAL, SELF_HOSTED
from nanoclaw.core.store.spend import Usage
from nanoclaw.gateway.meter import Booking
from nanoclaw.gateway.models import ollama, splicing
from nanoclaw.gateway.models.conversation import CHARACTERS_PER_TOKEN, Conversation, estimate_tokens
from nanoclaw.gateway.models.convert import Dispensable, from_response, to_history, to_parameters
from nanoclaw.gateway.models.endpoint import Endpoint
from nanoclaw.gateway.models.quirks import replies
from nanoclaw.gateway.models.quirks.requests import refuses_system_role
from nanoclaw.gateway.models.retry import SilenceError
from nanoclaw.gateway.models.silence import watching
from nanoclaw.protocol.model import Fault, Message, ModelError, ModelReply, ModelRequest

SMALL_WINDOW = 8192
ASSUMED_WINDOW = 128_000
MIN_OUTPUT, MAX_OUTPUT = 2048, 32_000
SAFE_OUTPUT = 4096  # No vendor refuses this limit.


@dataclass(frozen=True)
class Attempt:
    """How one call is made. `left_out` is what the model has refused, and `again` says that an earlier try failed."""

    effort: str = ""
    left_out: frozenset[Dispensable] = frozenset()
    again: bool = False


async def call(
    model: Model,
    endpoint: Endpoint,
    conversation: Conversation,
    attempt: Attempt,
    booking: Booking,
    on_text: Callable[[str], None] | None,
) -> ModelReply:
    request = conversation.request
    if endpoint.vendor not in splicing.VENDORS or attempt.left_out:
        return await _stream(model, endpoint, request, conversation.tokens, attempt, booking, on_text)
    key = (endpoint.model, endpoint.base_url, attempt.effort)
    try:
        with conversation.splicer.sending(request.messages, key) as messages:
            request = replace(request, messages=messages)
            return await _stream(model, endpoint, request, conversation.tokens, attempt, booking, on_text)
    except ModelAPIError as error:
        if request.messages is conversation.request.messages or not refuses_system_role(error):
            raise
    conversation.splicer = splicing.Splicer()  # What it kept is from before the server began to refuse that.
    return await call(model, endpoint, conversation, attempt, booking, on_text)


async def _stream(
    model: Model,
    endpoint: Endpoint,
    request: ModelRequest,
    tokens: int,
    attempt: Attempt,
    booking: Booking,
    on_text: Callable[[str], None] | None,
) -> ModelReply:
    """Make the call. `tokens` is an estimate of the prompt, for a vendor that does not count it."""
    history = to_history(request, endpoint.model, attempt.left_out)
    if not history:
        raise ModelError(Fault.REJECTED, "There is nothing to send to the model: the conversation is empty.")
    window = _known_window(model, endpoint)
    settings = _settings(endpoint, window, booking) | _thinking(model, endpoint, attempt.effort)
    shown = replies.TextFilter(on_text) if on_text else None
    stream: StreamedResponse | None = None
    try:
        async with (
            watching(endpoint, attempt.effort, again=attempt.again) as watch,
            direct.model_request_stream(
                model,
                history,
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=to_parameters(request),
            ) as stream,
        ):
            async for event in stream:
                watch.note_progress(writing=bool(text := _new_text(event)))
                if shown and text:
                    shown.feed(text)
    except (asyncio.CancelledError, SilenceError):
        booking.usage = Usage(tokens)
        raise
    finally:
        if stream:
            response = replies.mend(stream.get(), [tool.name for tool in request.tools])
            message = from_response(response, endpoint.model, attempt.left_out)
            booking.usage = _usage(tokens, response, message)
    if _broke_off(response, endpoint):
        raise ModelAPIError(endpoint.model, "The reply broke off before its end")
    if response.finish_reason == "content_filter":
        raise ModelError(Fault.REJECTED, f"{endpoint.title} declined to answer. Put it another way, or send /clear.")
    window = window or ASSUMED_WINDOW
    if booking.caps.window:  # The instructions come on top, since no compaction shortens them.
        window = min(window, booking.caps.window + len(request.system) // CHARACTERS_PER_TOKEN)
    return ModelReply(message, booking.usage.tokens, window, response.finish_reason == "length")


def _broke_off(response: ai.ModelResponse, endpoint: Endpoint) -> bool:
    # pydantic-ai takes a Chat Completions stream that just stops for a whole one. A whole one has a reason or a count.
    closed = "finish_reason" in (response.provider_details or {}) or response.usage.output_tokens
    return response.state != "complete" or response.finish_reason == "error" or not (closed or endpoint.vendor == LOCAL)


def _known_window(model: Model, endpoint: Endpoint) -> int | None:
    # These two run a model with far less than the window it was trained for.
    if endpoint.vendor == "ollama" and not ollama.in_cloud(endpoint):
        return endpoint.context_window or ollama.DEFAULT_WINDOW
    return endpoint.context_window or (SMALL_WINDOW if endpoint.vendor == LOCAL else model.context_window)


def _thinking(model: Model, endpoint: Endpoint, effort: str) -> dict[str, Any]:
    if not effort:
        return {}
    if endpoint.base_url and endpoint.vendor != "anthropic" and not model.profile.get("supports_thinking"):
        # pydantic-ai does not know what one's own server runs. If that refuses the field, it is left out.
        return {"openai_reasoning_effort": {"off": "none", "xhigh": "high", "max": "high"}.get(effort, effort)}
    return {"thinking": False if effort == "off" else effort}


def _settings(endpoint: Endpoint, window: int | None, booking: Booking) -> dict[str, Any]:
    settings: dict[str, Any] = {"cache": True}
    actor, cap = booking.actor, booking.caps.reply
    if window and endpoint.vendor in {"anthropic", "openai", *SELF_HOSTED}:
        # Other vendors refuse a limit above their own, which is not known here, and apply that one unasked.
        settings["max_tokens"] = min(max(window // 8, MIN_OUTPUT), MAX_OUTPUT, window // 2)
    if cap and cap < MAX_OUTPUT:
        settings["max_tokens"] = min(cap, settings.get("max_tokens", SAFE_OUTPUT))
    # Some servers that imitate Chat Completions refuse fields that they do not know.
    if endpoint.vendor == "openai" and not (endpoint.base_url and endpoint.model.startswith("openai-chat:")):
        settings["openai_store"] = False
        conversation = hashlib.sha256(f"{actor.agent}/{actor.session_id}".encode())
        settings["openai_prompt_cache_key"] = conversation.hexdigest()[:32]
    return settings


def _new_text(event: ai.ModelResponseStreamEvent) -> str:
    match event:
        case ai.PartStartEvent(part=ai.TextPart(content=text)):
            return text
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)):
            return text
    return ""


def _usage(prompt_tokens: int, response: ai.ModelResponse, message: Message) -> Usage:
    """Return a call's usage.

    Vendors count at the end of a stream, and some servers never. What they did not count is estimated.
    """
    counted = response.usage
    output = counted.output_tokens
    if not output or response.state != "complete":
        output = max(output, estimate_tokens(message))
    prompt = counted.input_tokens or prompt_tokens
    return Usage(prompt, output, counted.cache_read_tokens, counted.cache_write_tokens)
