"""The HTTP listener. docs/reference/http.md describes the endpoints."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web

from nanoclaw.channels.manager import Platforms
from nanoclaw.core.channels.local import HTTP, TERMINAL, LocalChannel
from nanoclaw.core.errors import DatabaseFaultError, UserError
from nanoclaw.core.host import Host
from nanoclaw.features.alerts.database_monitor import DatabaseMonitor
from nanoclaw.http.chats import ChatRoutes
from nanoclaw.http.guard import Guard
from nanoclaw.http.origins import LOOPBACK
from nanoclaw.http.replies import MAX_BODY_BYTES, json_response, read_command, reply_response
from nanoclaw.http.tickets import Tickets

DAY = 24 * 3600


class Api:
    def __init__(self, host: Host) -> None:
        self._require_healthy = host.part(DatabaseMonitor).require_healthy
        self._commands = host.commands
        self._bind = host.settings.current().bind
        self._app = web.Application(client_max_size=MAX_BODY_BYTES)
        self.tickets = Tickets(host.home, host.clock, host.vault)
        self.guard = Guard(host.vault, self.tickets, host.settings)
        self.guard.protect(self._app)
        self.add_routes([web.get("/healthz", self._healthz), web.post("/api/commands/{name:.+}", self._command)])

        self.http, self.terminal = LocalChannel(HTTP), LocalChannel(TERMINAL)
        for channel, prefix in ((self.http, "/api/chats"), (self.terminal, "/api/terminal")):
            add_channel(host, channel)
            self.add_routes(ChatRoutes(host.home, host.db, channel).under(prefix))

    def add_routes(self, routes: Sequence[web.RouteDef]) -> None:
        """Serve more endpoints, behind the same guard."""
        self._app.add_routes(routes)

    @asynccontextmanager
    async def listen(self, ports: Sequence[int]) -> AsyncIterator[int]:
        """Listen on the first of the ports that is free, and yield it. 0 lets the system pick one."""
        runner = web.AppRunner(self._app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        first = self._bind if self._bind == "0.0.0.0" else LOOPBACK  # `ncl` finds the host on loopback in any case.
        try:
            for port in ports:
                try:
                    await web.TCPSite(runner, first, port, backlog=2048).start()
                    break
                except OSError as error:
                    problem = os.strerror(error.errno or 0)
            else:
                raise UserError(f"Cannot listen on port {port}: {problem}. Pick another with --port.")
            port = runner.addresses[0][1]
            if self._bind not in (first, "localhost"):
                try:
                    await web.TCPSite(runner, self._bind, port, backlog=2048).start()
                except (OSError, ValueError) as error:
                    raise UserError(
                        f"Cannot listen on {self._bind!r}: {error}. Mend `bind` in nanoclaw.toml."
                    ) from None
            yield port
        finally:
            await runner.cleanup()

    async def _healthz(self, request: web.Request) -> web.Response:
        try:
            await self._require_healthy()
        except UserError:  # This endpoint needs no token, so it names no path.
            raise DatabaseFaultError("The database is damaged or missing. `ncl doctor` names the remedy.") from None
        return json_response({"ok": True})

    async def _command(self, request: web.Request) -> web.Response:
        return reply_response(await self._commands.run(*await read_command(request)))


def add_channel(host: Host, channel: LocalChannel) -> None:
    """Run a local channel, and have its readers look again after each command."""
    host.part(Platforms).add(channel)
    refresh = host.supervisor.schedule(f"readers of {channel.name}", channel.refresh, every=DAY, first_after=DAY)
    host.supervisor.on_command(refresh.set)


def start(host: Host) -> None:
    host.provide(Api(host))
