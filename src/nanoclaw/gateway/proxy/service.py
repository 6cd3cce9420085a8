"""The proxy, as the host uses it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial

from nanoclaw.core.clock import Clock
from nanoclaw.core.home import Home
from nanoclaw.core.host import Host
from nanoclaw.core.sessions.link import listen_at
from nanoclaw.core.sessions.live import LiveSandbox
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.gateway.harnesses.route import ModelRoute
from nanoclaw.gateway.meter import Meter
from nanoclaw.gateway.proxy.authority import Authority
from nanoclaw.gateway.proxy.client import ProxyClient
from nanoclaw.gateway.proxy.connection import Connection
from nanoclaw.gateway.proxy.context import ProxyContext, Resolver, system_resolver
from nanoclaw.gateway.proxy.oauth import Refresher
from nanoclaw.protocol.link import PROXY_SOCKET

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 128  # Of one sandbox. More wait their turn.


class Proxy:
    def __init__(
        self,
        home: Home,
        db: Database,
        clock: Clock,
        settings: SettingsFile,
        vault: Vault,
        meter: Meter,
        resolver: Resolver = system_resolver,
    ) -> None:
        self._context = ProxyContext(
            home, db, clock, settings, vault, Authority(home), Refresher(vault, clock), resolver
        )
        self._context.authority.install()
        self._models = ModelRoute(self._context, meter)

    @asynccontextmanager
    async def serve(self, listener: socket.socket, proxy_client: Callable[[], ProxyClient]) -> AsyncIterator[None]:
        """Serve one sandbox. `proxy_client` is asked for each request, since a connection may outlast a turn."""
        with listener:
            listener.setblocking(False)
            listener.listen(MAX_CONNECTIONS)
            accepting = asyncio.create_task(self._accept(listener, proxy_client))
            try:
                yield
            finally:
                accepting.cancel()
                await asyncio.gather(accepting, return_exceptions=True)

    async def close(self) -> None:
        await self._models.close()
        await self._context.refresher.close()

    async def _accept(self, listener: socket.socket, proxy_client: Callable[[], ProxyClient]) -> None:
        room = asyncio.Semaphore(MAX_CONNECTIONS)
        async with asyncio.TaskGroup() as connections:
            while True:
                try:
                    client, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError as error:
                    log.warning("The proxy cannot accept a connection: %s", error)
                    await asyncio.sleep(1)
                    continue
                await room.acquire()
                connections.create_task(self._attend(client, proxy_client)).add_done_callback(lambda _: room.release())

    async def _attend(self, client: socket.socket, proxy_client: Callable[[], ProxyClient]) -> None:
        try:
            with client:
                await Connection(self._context, self._models, client, proxy_client).serve()
        except OSError as error:
            log.debug("A proxy connection ended: %r", error)
        except Exception:
            log.exception("A proxy connection failed")


def start(host: Host) -> None:
    """Give each sandbox that is not sealed a proxy."""
    proxy = Proxy(host.home, host.db, host.clock, host.settings, host.vault, host.part(Meter))
    host.on_exit.push_async_callback(proxy.close)

    def serve(live: LiveSandbox) -> AbstractAsyncContextManager[None]:
        def proxy_client() -> ProxyClient:
            return ProxyClient(live.scope.agent, live.actor, partial(host.waits.ask_approval, live.turn()))

        if live.scope.session.sealed:
            return nullcontext()
        return proxy.serve(listen_at(live.link_folder / PROXY_SOCKET), proxy_client)

    host.companions.append(serve)
