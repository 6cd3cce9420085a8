"""httpx transports that heed the proxy and CA variables. Its own reading of them fails on much that people set."""

import ssl
from typing import Any

import httpx2

from nanoclaw.net import Proxy, ca_files, proxy_for, tls_context


class Transport(httpx2.BaseTransport):
    """A transport for `httpx2.Client(transport=...)`. It takes the options of `httpx2.HTTPTransport`."""

    def __init__(self, **options: Any) -> None:
        self._options = {"verify": _trust(), **options}
        self._pools: dict[Proxy | None, httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if (proxy := _proxy_of(request.url)) not in self._pools:
            self._pools[proxy] = httpx2.HTTPTransport(proxy=_for_httpx(proxy), **self._options)
        return self._pools[proxy].handle_request(request)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class AsyncTransport(httpx2.AsyncBaseTransport):
    """A transport for `httpx2.AsyncClient(transport=...)`. It takes the options of `httpx2.AsyncHTTPTransport`."""

    def __init__(self, **options: Any) -> None:
        self._options = {"verify": _trust(), **options}
        self._pools: dict[Proxy | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (proxy := _proxy_of(request.url)) not in self._pools:
            self._pools[proxy] = httpx2.AsyncHTTPTransport(proxy=_for_httpx(proxy), **self._options)
        return await self._pools[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


def _trust() -> ssl.SSLContext:
    """Return the CAs to trust. Where no variable names any, httpx's own choice includes a Mac's keychain."""
    return tls_context() if ca_files() else httpx2.create_ssl_context(trust_env=False)


def _proxy_of(url: httpx2.URL) -> Proxy | None:
    return proxy_for(url.host, url.port or (443 if url.scheme == "https" else 80), url.scheme)


def _for_httpx(proxy: Proxy | None) -> httpx2.Proxy | None:
    if proxy is None:
        return None
    return httpx2.Proxy(proxy.url, ssl_context=tls_context() if proxy.scheme == "https" else None)
