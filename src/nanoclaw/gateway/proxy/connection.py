"""One connection from a sandbox: plain requests, a tunnel, or a tunnel that we open to read the requests inside."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from aiohttp import web

from nanoclaw.core.errors import InvalidError, RefusedError, UserError
from nanoclaw.core.store.audit import Trouble
from nanoclaw.gateway.harnesses.route import ModelRoute
from nanoclaw.gateway.proxy.addresses import Site, parse_site
from nanoclaw.gateway.proxy.client import ProxyClient
from nanoclaw.gateway.proxy.context import PolicyChecker, ProxyContext
from nanoclaw.gateway.proxy.exchange import Exchange, explain, outcome_of
from nanoclaw.gateway.proxy.policy import Attempt
from nanoclaw.gateway.proxy.tunnel import TLS_HANDSHAKE, splice
from nanoclaw.gateway.proxy.upstream import MAX_LINE_BYTES, Upstream, connect
from nanoclaw.gateway.store.network import Effect
from nanoclaw.net.sockets import ProxyRefusedError
from nanoclaw.protocol import vendor

CONNECT = b"CONNECT "
ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
IDLE_SECONDS = 75


class _Server(web.Server):
    """The server of a single connection."""

    lost: asyncio.Event

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self.lost.set()


class Connection:
    def __init__(
        self, context: ProxyContext, models: ModelRoute, client: socket.socket, proxy_client: Callable[[], ProxyClient]
    ) -> None:
        self._context = context
        self._models = models
        self._client = client
        self._proxy_client = proxy_client
        self._loop = asyncio.get_running_loop()
        self._checker = PolicyChecker(context.resolver)
        self._upstream = Upstream()

    async def serve(self) -> None:
        async with asyncio.timeout(IDLE_SECONDS):
            target = await self._read_connect()
        if target is None:
            return await self._serve_http(None)
        try:
            site = parse_site(target)
            if not site.port:
                raise InvalidError("CONNECT needs HOST:PORT.")
        except InvalidError as error:
            self._record_failure(target, error)
            return await self._loop.sock_sendall(self._client, b"HTTP/1.1 400 CONNECT needs HOST:PORT\r\n\r\n")
        try:
            if site.host != vendor.HOST and await self._tunnel(site):
                return None
            refusal = None
        except UserError as error:
            # Programs do not show why a CONNECT failed. So it succeeds, and the request inside gets the reason.
            self._record_failure(site, error)
            refusal = error
        await self._loop.sock_sendall(self._client, ESTABLISHED)
        async with asyncio.timeout(IDLE_SECONDS):
            scheme = "https" if await self._peek(1) == TLS_HANDSHAKE else "http"
        return await self._serve_http(replace(site, scheme=scheme), refusal)

    async def _tunnel(self, site: Site) -> bool:
        """Tunnel the connection, or return False if the requests inside must be read."""
        policy, attempt = self._context.policy(self._proxy_client()), Attempt(site, "CONNECT")
        if policy.inspects(site) or self._context.needs_own_yes(self._proxy_client(), policy, site):
            return False
        if policy.decide(attempt).effect is not Effect.DENY:
            found = await self._checker.addresses(site)
            if any(policy.inspects(site, address) for address in found):
                return False
        decision, addresses = await self._checker.admit(policy, [attempt])
        if decision.effect is Effect.HOLD or not addresses:
            return False
        try:
            address, connection = await connect(site, addresses)
        except ProxyRefusedError:  # It may take the name, for which we must check the certificate ourselves.
            return False
        server = await asyncio.open_connection(sock=connection)
        with closing(server[1]):
            self._context.record(self._proxy_client(), f"CONNECT {site}", f"tunnel to {address}")
            await self._loop.sock_sendall(self._client, ESTABLISHED)
            try:
                await splice(self._client, server, site.host, lambda: self._still_allowed(attempt, address))
            except RefusedError as error:
                self._record_failure(site, error)
        return True

    def _record_failure(self, target: Site | str, error: UserError) -> None:
        self._context.record(self._proxy_client(), f"CONNECT {target}", outcome_of(error), Trouble.of(error))

    def _still_allowed(self, attempt: Attempt, address: str) -> bool:
        policy = self._context.policy(self._proxy_client())
        if self._context.needs_own_yes(self._proxy_client(), policy, attempt.site):
            return False
        return policy.decide(attempt, address).effect is Effect.ALLOW and not policy.inspects(attempt.site, address)

    async def _serve_http(self, tunnel: Site | None, refusal: UserError | None = None) -> None:
        async def handle(incoming: web.BaseRequest) -> web.StreamResponse:
            if refusal:
                return explain(refusal)
            if incoming.headers.get("Host") == vendor.HOST:
                return await self._models.carry(self._proxy_client(), incoming)
            exchange = Exchange(self._context, self._checker, self._upstream, self._proxy_client(), incoming)
            return await exchange.run(tunnel)

        server = _Server(
            handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            keepalive_timeout=IDLE_SECONDS,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
        )
        server.lost = asyncio.Event()
        tls = self._context.authority.facing_sandbox(tunnel.host) if tunnel and tunnel.scheme == "https" else None
        transport, _ = await self._loop.connect_accepted_socket(server, self._client, ssl=tls)
        try:
            await server.lost.wait()
        finally:
            with suppress(AttributeError):  # Python 3.11.2, Debian 12's, raises it if TLS has begun to close.
                transport.abort()
            await server.lost.wait()
            await self._upstream.close()

    async def _read_connect(self) -> str | None:
        """Return the target, if the connection starts with CONNECT.

        Nothing after that request is taken from the socket.
        """
        while (start := await self._peek(len(CONNECT))) != CONNECT:
            if not (start and CONNECT.startswith(start)):
                return None
            await asyncio.sleep(0.01)
        head = bytearray()
        while not head.endswith((b"\n\r\n", b"\n\n")):
            if len(head) > MAX_LINE_BYTES or not (byte := await self._loop.sock_recv(self._client, 1)):
                raise ConnectionAbortedError
            head += byte
        return head.split(b" ")[1].decode(errors="replace")

    async def _peek(self, size: int) -> bytes:
        readable = asyncio.Event()
        self._loop.add_reader(self._client, readable.set)
        try:
            await readable.wait()
        finally:
            self._loop.remove_reader(self._client)
        return self._client.recv(size, socket.MSG_PEEK)
