"""A request as the sandbox sent it, placeholders and all."""

import hashlib
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from aiohttp import StreamReader, web

from nanoclaw.core.errors import InvalidError, TooLargeError
from nanoclaw.gateway.proxy.addresses import Site, parse_site
from nanoclaw.gateway.proxy.paths import normalise
from nanoclaw.gateway.proxy.swap import Headers

CHUNK_BYTES = 256 * 1024
HEAD_BYTES = 1024 * 1024
MAX_KEPT_BYTES = 1024 * 1024 * 1024

_HOP_BY_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


@dataclass(frozen=True)
class Request:
    """A request's head. `methods` has any that the request asks the server to take it for, too."""

    method: str
    methods: tuple[str, ...]
    site: Site
    path: str
    query: str
    headers: Headers
    websocket: bool

    @classmethod
    def of(cls, incoming: web.BaseRequest, tunnel: Site | None) -> "Request":
        try:
            url = incoming.url
        except ValueError as error:
            raise InvalidError(f"The address is malformed: {error}.") from None
        site = tunnel or parse_site(f"{url.scheme}://{url.raw_authority}")
        for claim in map(parse_site, (url.raw_authority, *incoming.headers.getall("Host", ()))):
            if claim.host != site.host or claim.port not in (0, site.port):
                raise InvalidError(f"The request names {claim}, but goes to {site.authority}. The two must agree.")
        if incoming.method == "CONNECT":
            raise InvalidError("CONNECT must be the first request on its connection.")
        overrides = [value for name in _METHOD_OVERRIDES for value in incoming.headers.getall(name, ())]
        methods = (incoming.method, *overrides, *incoming.query.getall("_method", ()))
        return cls(
            incoming.method,
            tuple(method.strip().upper() for method in methods),
            site,
            normalise(incoming.rel_url.raw_path),
            incoming.rel_url.raw_query_string,
            end_to_end(incoming.headers),
            incoming.headers.get("Upgrade", "").lower() == "websocket",
        )

    @property
    def url(self) -> str:
        return f"{self.site}{self.path}{'?' if self.query else ''}{self.query}"

    def header(self, wanted: str) -> str:
        return ", ".join(value for name, value in self.headers if name.lower() == wanted)

    def without(self, *prefixes: str) -> "Request":
        return replace(self, headers=[each for each in self.headers if not each[0].lower().startswith(prefixes)])


def end_to_end(headers: Mapping[str, str]) -> Headers:
    local = _HOP_BY_HOP | {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    return [each for each in headers.items() if (name := each[0].lower()) not in local and name[:6] != "proxy-"]


class Body:
    """A request's body.

    Streams through, unless it must be looked at first. Then it is kept, so that what was seen is what is sent.
    """

    def __init__(self, stream: StreamReader, folder: Path) -> None:
        self._stream = stream
        self._folder = folder
        self._file: IO[bytes] | None = None
        self.head = b""
        self.size = 0
        self.digest = hashlib.sha256()

    async def keep(self) -> None:
        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        while chunk := await self._stream.readany():
            self.size += len(chunk)
            if self.size > MAX_KEPT_BYTES:
                raise TooLargeError(f"A body that the gateway must look at may have {MAX_KEPT_BYTES >> 30} GB at most.")
            self.head += chunk[: HEAD_BYTES - len(self.head)]
            self.digest.update(chunk)
            self._file.write(chunk)

    async def chunks(self) -> AsyncIterator[bytes]:
        if self._file:
            self._file.seek(0)
        while chunk := self._file.read(CHUNK_BYTES) if self._file else await self._stream.readany():
            yield chunk

    def close(self) -> None:
        if self._file:
            self._file.close()
