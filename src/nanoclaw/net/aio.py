"""aiohttp clients, WebSockets included, that heed the proxy and CA variables."""

import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from multidict import CIMultiDict
from yarl import URL

from nanoclaw.net import Proxy, child_variables, proxy_for, tls_context
from nanoclaw.net.sockets import login_header, tunnel


class Connector(aiohttp.TCPConnector):
    """The connector for a library that takes one. It chooses the proxy for each request, so for each redirect too."""

    async def connect(self, req: aiohttp.ClientRequest, *arguments: Any, **options: Any) -> Any:
        if (proxy := self.proxy_of(req)) and self.forwards(proxy, req):
            req.update_proxy(URL(str(proxy)), None, CIMultiDict(login_header(proxy)))
            req.headers.update(login_header(proxy))
        return await super().connect(req, *arguments, **options)

    def proxy_of(self, request: aiohttp.ClientRequest) -> Proxy | None:
        return proxy_for(request.url.raw_host or "", request.port or 0, request.url.scheme)

    def forwards(self, proxy: Proxy, request: aiohttp.ClientRequest) -> bool:
        """Whether the proxy gets the request itself. Most allow no tunnel to the port of plain HTTP."""
        return proxy.scheme != "socks5" and not request.is_ssl() and "Upgrade" not in request.headers

    async def open_tunnel(self, proxy: Proxy, request: aiohttp.ClientRequest) -> socket.socket:
        return await tunnel(proxy, request.url.raw_host or "", request.port or 0)

    def _get_ssl_context(self, req: aiohttp.ClientRequest) -> ssl.SSLContext | None:
        usual = req.is_ssl() and req.ssl is True and self._ssl is True
        return _context(*child_variables().values()) if usual else super()._get_ssl_context(req)

    async def _create_connection(self, req: aiohttp.ClientRequest, *arguments: Any, **options: Any) -> ResponseHandler:
        if req.proxy or not (proxy := self.proxy_of(req)):
            return await super()._create_connection(req, *arguments, **options)
        tls = self._get_ssl_context(req)
        name = (req.server_hostname or req.url.raw_host or "").rstrip(".") if tls else None
        try:
            connection = await self.open_tunnel(proxy, req)
            _, opened = await self._loop.create_connection(
                self._factory, sock=connection, ssl=tls, server_hostname=name
            )
            return opened
        except ssl.CertificateError as error:
            raise aiohttp.ClientConnectorCertificateError(req.connection_key, error) from error
        except OSError as error:
            error.strerror = error.strerror or str(error)  # It is all that aiohttp's message shows of the cause.
            raise aiohttp.ClientConnectorError(req.connection_key, error) from error


@lru_cache(maxsize=1)
def _context(*_variables: str) -> ssl.SSLContext:
    return tls_context()


def session(**options: Any) -> aiohttp.ClientSession:
    """Return a session, in place of `aiohttp.ClientSession(...)`."""
    return aiohttp.ClientSession(connector=Connector(), **options)


@asynccontextmanager
async def request(method: str, url: str | URL, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
    """Make one request, in place of `aiohttp.request(...)`."""
    async with session() as http, http.request(method, url, **options) as response:
        yield response
