"""Answers the native harness's model requests: retries, the fall-back model, and a booking for each attempt.

pydantic-ai takes seconds to import, so the modules that need it are loaded on first use, off the event loop.
"""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from nanoclaw.core.clock import Clock
from nanoclaw.core.model_names import LOCAL
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.spend import Usage
from nanoclaw.core.vault import Vault
from nanoclaw.gateway.meter import Meter, price
from nanoclaw.gateway.models.conversation import Conversation
from nanoclaw.gateway.models.endpoint import Endpoint, find_endpoint
from nanoclaw.gateway.models.retry import TransientError, next_delay
from nanoclaw.protocol.model import Fault, ModelError, ModelReply, ModelRequest

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from nanoclaw.gateway.models.connections import Connections
    from nanoclaw.gateway.models.convert import Dispensable

log = logging.getLogger(__name__)

Listener = Callable[[str], None]
# A refusal often means that the model takes no images, no longer accepts its earlier thinking, or has rules of its own
# for the order and ids of tool calls. These are tried in turn.
REPAIRS: dict[Dispensable, str] = {
    "image": "without the image in it",
    "thinking": "without the thinking in it",
    "tool_call": "with its earlier steps as plain text",
}


class ModelService:
    def __init__(
        self,
        settings: SettingsFile,
        vault: Vault,
        meter: Meter,
        clock: Clock,
        embedded: Callable[[str], Awaitable[Model]],
    ) -> None:
        self._settings = settings
        self._vault = vault
        self._meter = meter
        self._clock = clock
        self._embedded = embedded
        self._loader = ThreadPoolExecutor(1, "models")
        self._connections: Connections | None = None
        self._thinking_aloud: set[str] = set()  # Models whose text began with unmarked reasoning. It is not streamed.

    async def complete(
        self,
        request: ModelRequest | Conversation,
        *,
        model: str,
        fallback: str | None,
        actor: Actor,
        effort: str = "",
        on_text: Listener | None = None,
        on_retry: Listener | None = None,
    ) -> ModelReply:
        """Call a model.

        `on_text` gets each new piece of the reply. `on_retry` gets a line for people, and voids the text so far.

        A wrong key or name does not lead to the fall-back model, which would hide it for good.
        """
        conversation = request if isinstance(request, Conversation) else Conversation(request)
        on_text = on_text if conversation.request.show else None
        on_retry = on_retry or log.info
        try:
            return await self._persist(conversation, model, effort, actor, on_text, on_retry)
        except ModelError as error:
            if not fallback or fallback == model or error.fault not in (Fault.UNAVAILABLE, Fault.QUOTA):
                raise
            log.warning("Falling back to %s: %s", fallback, error)
            on_retry(f"{model} is not answering. Trying {fallback}.")
            try:
                return await self._persist(conversation, fallback, effort, actor, on_text, on_retry)
            except ModelError as second:
                raise ModelError(error.fault, f"{error}\nThe fall-back model failed too. {second}") from None

    async def warm(self, models: Iterable[str]) -> None:
        """Load what these models need, so that the first message does not wait for it. Sends nothing."""
        for model in models:
            try:
                await self._load(find_endpoint(model, self._settings.current(), self._vault))
            except Exception as error:  # The first call meets it again, and has someone to tell.
                log.debug("%s was not loaded ahead: %s", model, type(error).__name__)

    async def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)
        if self._connections:
            await self._connections.close()

    async def _persist(
        self,
        conversation: Conversation,
        model: str,
        effort: str,
        actor: Actor,
        on_text: Listener | None,
        on_retry: Listener,
    ) -> ModelReply:
        waits: list[float] = []
        left_out: frozenset[Dispensable] = frozenset()
        while True:
            try:
                return await self._attempt(conversation, model, effort, left_out, bool(waits), actor, on_text)
            except TransientError as error:
                delay = next_delay(error, waits, random.random())
                if delay is None:
                    raise
                on_retry(f"{error.cause}. Trying again in {max(delay, 1):.0f} s.")
                waits.append(delay)
                await self._clock.sleep(delay)
            except ModelError as error:
                if error.fault is not Fault.REJECTED or not (
                    kind := _next_to_leave_out(conversation.request, left_out)
                ):
                    raise
                on_retry(f"{model} refused the request. Trying again {REPAIRS[kind]}.")
                left_out |= {kind}

    async def _attempt(
        self,
        conversation: Conversation,
        name: str,
        effort: str,
        left_out: frozenset[Dispensable],
        again: bool,
        actor: Actor,
        on_text: Listener | None,
    ) -> ModelReply:
        settings = self._settings.current()
        endpoint = find_endpoint(name, settings, self._vault)
        model = await self._load(endpoint) or await self._embedded(name)

        from nanoclaw.gateway.models.call import Attempt, call
        from nanoclaw.gateway.models.faults import explain

        tokens, shown = conversation.tokens, list[str]()
        endpoint = await self._with_real_window(endpoint, tokens)

        def show(text: str) -> None:
            shown.append(text)
            if on_text and name not in self._thinking_aloud:
                on_text(text)

        async with self._meter.call(actor, name, tokens, reply_first=conversation.awaited) as booking:
            try:
                reply = await call(model, endpoint, conversation, Attempt(effort, left_out, again), booking, show)
            except Exception as error:  # A hostile request can make a library raise anything.
                raise explain(error, endpoint, self._vault.redact) from None
        opening = "".join(shown).strip()[:10]
        if opening and not any(opening in part.text for part in reply.message.parts if part.kind == "text"):
            self._thinking_aloud.add(name)
        # Instructions and tools come on top, since no compaction shortens them.
        working = settings.working_window + conversation.fixed_tokens
        return replace(reply, context_window=min(reply.context_window, working))

    async def _with_real_window(self, endpoint: Endpoint, tokens: int) -> Endpoint:
        """Return the endpoint with the window that Ollama really uses, and refuse what it would cut in silence."""
        from nanoclaw.gateway.models import ollama

        if endpoint.vendor != "ollama" or ollama.in_cloud(endpoint) or not self._connections:
            return endpoint
        if not (window := await ollama.real_window(self._connections.http, endpoint)):
            return endpoint
        if tokens > window:
            remedy = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or send less at once."
            raise ModelError(Fault.TOO_LONG, f"This does not fit the {window:,} tokens of {endpoint.title}. {remedy}")
        return replace(endpoint, context_window=min(window, endpoint.context_window or window))

    async def _load(self, endpoint: Endpoint) -> Model | None:
        """Return the endpoint's model. None for the embedded one."""
        if self._connections and ((model := self._connections.ready(endpoint)) or endpoint.vendor == LOCAL):
            return model
        return await asyncio.wrap_future(self._loader.submit(self._load_slowly, endpoint))

    def _load_slowly(self, endpoint: Endpoint) -> Model | None:
        from nanoclaw.gateway.models.connections import Connections
        from nanoclaw.gateway.models.faults import explain_setup

        import_module("nanoclaw.gateway.models.call")
        price(endpoint.model, Usage(1), self._clock.now())  # Loads the price list.
        try:
            self._connections = self._connections or Connections()
            return None if endpoint.vendor == LOCAL else self._connections.build(endpoint)
        except Exception as error:
            raise explain_setup(error, endpoint, self._vault.redact) from None


def _next_to_leave_out(request: ModelRequest, left_out: frozenset[Dispensable]) -> Dispensable | None:
    present = {part.kind for message in request.messages for part in message.parts} - left_out
    return next((kind for kind in REPAIRS if kind in present), None)
