"""The webhook listener. It runs only while a channel needs it, and serves nothing but /hooks/CHANNEL."""

import asyncio
import inspect
import logging
import math
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import ClientError, web

from nanoclaw.channels.rates import Rate, Window
from nanoclaw.core.channels.hooks import Answer, Hook, Post
from nanoclaw.core.channels.protocol import FatalError, RetryAfterError
from nanoclaw.core.clock import Clock
from nanoclaw.core.errors import DatabaseBusyError, DatabaseFaultError, DiskFullError, UserError
from nanoclaw.core.settings import SettingsFile
from nanoclaw.net import authority
from nanoclaw.support.request_body import BodyTimeoutError, reading_body

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 1024 * 1024
READ_SECONDS = 10
MAX_READING = 64
COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")  # Some callers name a character set there.
UNTRUSTED = Answer(401, "The token or signature is missing or wrong.\n")
STORED = Answer(202, {"ok": True})


@dataclass(frozen=True)
class _Served:
    hook: Hook
    window: Window  # Only trusted requests count, so that a stranger cannot use it up.
    routes: Sequence[str]  # Each is a method, and perhaps a path after a space.


def hook_url(host: str, port: int, name: str) -> str:
    return f"http://{authority(host, port)}/hooks/{name}"


class Listener:
    def __init__(self, settings: SettingsFile, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._hooks: dict[str, _Served] = {}
        self._runner: web.AppRunner | None = None
        self._switching = asyncio.Lock()
        self._reading = asyncio.Semaphore(MAX_READING)

    @asynccontextmanager
    async def serving(
        self, name: str, hook: Hook, per_minute: int = 60, routes: Sequence[str] = ("POST",)
    ) -> AsyncIterator[str]:
        """Serve a channel's webhook, and yield its address."""
        self._hooks[name] = _Served(hook, Window(Rate(per_minute, 60)), routes)
        try:
            async with self._switching:
                self._runner = self._runner or await self._start()
            host, port, *_ = self._runner.addresses[0]
            yield hook_url(host, port, name)
        finally:
            del self._hooks[name]
            async with self._switching:
                if self._runner and not self._hooks:
                    runner, self._runner = self._runner, None
                    await runner.cleanup()

    async def _start(self) -> web.AppRunner:
        where = self._settings.current().webhooks
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes([web.route("*", "/hooks/{name}{path:(/.*)?}", self._handle)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, keepalive_timeout=30, auto_decompress=False)
        await runner.setup()
        try:
            await web.TCPSite(runner, where.bind, where.port).start()
        except OSError as error:
            await runner.cleanup()
            problem = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise UserError(
                f"Cannot listen on {where.bind} port {where.port}: {problem}. Set [webhooks] in nanoclaw.toml"
            ) from None
        return runner

    async def _handle(self, request: web.Request) -> web.Response:
        name, path = request.match_info["name"], request.match_info["path"]
        routes = [route.partition(" ") for route in served.routes] if (served := self._hooks.get(name)) else []
        methods = [method for method, _, its_path in routes if its_path == path]
        if not (served and methods):
            raise web.HTTPNotFound
        if request.method not in methods:
            raise web.HTTPMethodNotAllowed(request.method, methods)
        post = Post(request.headers, await self._read(request), request.method, path, request.query)
        try:
            return _response(await self._answer(served, post))
        except DiskFullError:
            raise web.HTTPServiceUnavailable(text="The disk is full.\n") from None
        except DatabaseFaultError:
            raise web.HTTPServiceUnavailable(text="The database is damaged or missing. Try again later.\n") from None
        except (ConnectionError, TimeoutError, ClientError, DatabaseBusyError, FatalError, RetryAfterError) as error:
            log.warning("The webhook %s could not take a request: %s", name, type(error).__name__)
            raise web.HTTPServiceUnavailable(text="That cannot be taken now. Try again later.\n") from None
        except UserError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None

    async def _answer(self, served: _Served, post: Post) -> Answer:
        verdict = served.hook.trusts(post)
        trusted = await verdict if inspect.isawaitable(verdict) else verdict
        if isinstance(trusted, Answer):
            return trusted
        if not trusted:
            return UNTRUSTED
        if post.headers.get("Content-Encoding", "").strip().lower() in COMPRESSIONS:
            return Answer(415, "Send the body uncompressed.\n")
        if wait := served.window.wait(self._clock.now()):
            return Answer(429, "Too many requests.\n", {"Retry-After": str(math.ceil(wait))})
        served.window.note(self._clock.now())
        return await served.hook.take(post) or STORED

    async def _read(self, request: web.Request) -> bytes:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        try:
            async with reading_body(request, READ_SECONDS), self._reading:
                return await request.read()
        except UserError as error:
            kind = web.HTTPRequestTimeout if isinstance(error, BodyTimeoutError) else web.HTTPBadRequest
            (refusal := kind(text=f"{error}\n")).force_close()
            raise refusal from None


def _response(answer: Answer) -> web.Response:
    if isinstance(answer.body, str):
        response = web.Response(text=answer.body, status=answer.status)
    elif isinstance(answer.body, bytes):
        response = web.Response(body=answer.body, status=answer.status)
    else:
        response = web.json_response(answer.body, status=answer.status)
    response.headers.update(answer.headers)
    return response
