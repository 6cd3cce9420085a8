"""Builds a pydantic-ai model for an endpoint, on one shared pool of connections."""

import inspect
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2
import msgspec
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.gateway import gateway_provider
from pydantic_ai.tools import ToolDefinition

from nanoclaw.gateway.models import splicing
from nanoclaw.gateway.models.endpoint import Endpoint
from nanoclaw.gateway.models.quirks.requests import TolerantCompletions
from nanoclaw.net.httpx import AsyncTransport
from nanoclaw.protocol.model import Fault, ModelError

CONNECT_SECONDS = 10
PROBE_SECONDS = 15
TOOL_SETS_KEPT = 32
NO_KEY = "no-key"  # The SDKs insist on one, even for a server that wants none.


class Connections:
    """The models' clients. `build` blocks for seconds while an SDK is imported. Call it from one thread only."""

    def __init__(self) -> None:
        self._models: dict[str, tuple[Endpoint, Model]] = {}
        self.http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),  # `silence` ends a silent call.
            transport=_Transport(
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=60)
            ),
        )

    def ready(self, endpoint: Endpoint) -> Model | None:
        built_for, model = self._models.get(endpoint.model, (None, None))
        return model if built_for == endpoint else None

    def build(self, endpoint: Endpoint) -> Model:
        if model := self.ready(endpoint):
            return model
        model = infer_model(endpoint.model, partial(self._provider, endpoint))
        _remember_tools(model)
        self._models[endpoint.model] = (endpoint, model)
        return model

    async def close(self) -> None:
        await self.http.aclose()

    def _provider(self, endpoint: Endpoint, name: str) -> Provider[Any]:
        make: Callable[..., Provider[Any]]
        if name.startswith("gateway/"):
            make = partial(gateway_provider, name.removeprefix("gateway/"))
        else:
            make = infer_provider_class(name)
        accepted = inspect.signature(make).parameters
        key = next((option for option in ("api_key", "token") if option in accepted), None)
        if not key or name == "claude-agent":
            raise ValueError("it does not run on a key from the vault, and the logins on this machine are not used")
        if not endpoint.key and not endpoint.base_url:
            raise ModelError(Fault.KEY, f"There is no key for {endpoint.vendor}. Enter one with {endpoint.set_key}.")
        options: dict[str, object] = {key: endpoint.key or NO_KEY}
        if endpoint.base_url:
            url = next((option for option in ("azure_endpoint", "api_base") if option in accepted), "base_url")
            options[url] = endpoint.base_url
        if "openai_client" in accepted or "anthropic_client" in accepted:
            options["http_client"] = self.http
        with _hidden_variables(endpoint.vendor):
            provider = make(**options)
        _tune(provider.client)
        return provider


class _Transport(AsyncTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.extensions["trace"] = _keep_alive
        if splicer := splicing.active.get():
            body = splicer.splice(request.url.path, await request.aread())
            stream = httpx2.ByteStream(body)  # In a new request, since a redirect sends the original again.
            request = httpx2.Request(
                request.method, request.url, headers=request.headers, stream=stream, extensions=request.extensions
            )
            request.headers["content-length"] = str(len(body))
        return await super().handle_async_request(request)


async def _keep_alive(event: str, details: dict[str, Any]) -> None:
    """Turn on TCP keep-alive, so that a connection which died in sleep is not taken for a model that thinks.

    A transport has an option for this, but ignores it on the way to a proxy.
    """
    if event.endswith("connect_tcp.complete"):
        connection = details["return_value"].get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in {"TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"} & vars(socket).keys():
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), PROBE_SECONDS)


@contextmanager
def _hidden_variables(vendor: str) -> Iterator[None]:
    """Hide the SDKs' environment variables.

    An SDK's client reads URLs and headers from the environment as it is made, and no option turns that off.
    """
    own = re.split(r"\W", vendor)[0].upper()
    prefixes = (f"{own}_", "ANTHROPIC_", "OPENAI_", "CO_", "COPILOT_", "PAIG_", "PYDANTIC_AI_GATEWAY_")
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefixes)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _remember_tools(model: Model) -> None:
    """Cache the tools' definitions.

    pydantic-ai fits each tool's schema to the vendor anew for every call, which is a tenth of that call's cost.
    """
    customize = model.customize_request_parameters
    fitted: dict[bytes, list[ToolDefinition]] = {}

    def remembered(parameters: ModelRequestParameters) -> ModelRequestParameters:
        key = msgspec.json.encode([vars(tool) for tool in parameters.function_tools], enc_hook=repr)
        if key not in fitted:
            if len(fitted) >= TOOL_SETS_KEPT:
                fitted.clear()
            fitted[key] = customize(parameters).function_tools
        return replace(customize(replace(parameters, function_tools=[])), function_tools=list(fitted[key]))

    vars(model)["customize_request_parameters"] = remembered


def _tune(client: Any) -> None:
    if hasattr(client, "max_retries"):
        client.max_retries = 0  # Ours go through the clock, and each is booked.
    match type(client).__module__.partition(".")[0]:
        case "openai":
            for resource in (client.responses, client.chat.completions):
                resource.create = partial(_create_untransformed, resource.create)
            client.chat.completions.create = TolerantCompletions(client.chat.completions.create)
        case "anthropic":
            _ = client.beta.messages  # Imported on first use, which would be on the event loop.


def _create_untransformed(create: Callable[..., Any], **arguments: Any) -> Any:
    """Create a completion without the SDK's transform.

    The OpenAI SDK spends up to 0.1 ms a message on walking type hints, to change nothing. It skips `extra_body`.
    """
    lists = {name: arguments[name] for name in ("input", "messages", "tools") if isinstance(arguments.get(name), list)}
    extra_body = lists | (arguments.get("extra_body") or {})
    return create(**arguments | {name: [] for name in lists} | {"extra_body": extra_body})
