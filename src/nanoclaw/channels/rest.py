"""Calls to a platform's HTTP API, for channels that need no client library."""

import asyncio
import hashlib
import json
import re
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import aiohttp
from yarl import URL

from nanoclaw.channels.backlog import Bookmark
from nanoclaw.channels.platform import Json, Setup
from nanoclaw.core.channels.protocol import FatalError, RetryAfterError, UndeliverableError
from nanoclaw.core.clock import Clock
from nanoclaw.net import aio

CALL_SECONDS = 30
UPLOAD_SECONDS = 300
USUAL_WAIT = 30  # After a 429 that names none.


class NotThereError(UndeliverableError):
    """The platform answered 404."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: Json  # Empty unless it is a JSON object.
    next_page: URL | None = None  # From the Link header.

    @property
    def ok(self) -> bool:
        return self.status < 300

    def accepted(self, cause: str | None) -> Json:
        """Return the body, or raise a refusal with the cause that the platform gave."""
        if self.ok:
            return self.body
        raise (NotThereError if self.status == 404 else UndeliverableError)(cause or f"refused with {self.status}")


async def call(platform: str, method: str, url: str | URL, *, seconds: float = CALL_SECONDS, **options: Any) -> Reply:
    """Make a request. Raise for trouble that passes, and leave other refusals to the caller.

    No error names the address, which may be a signed one.
    """
    try:
        async with asyncio.timeout(seconds), aio.request(method, url, allow_redirects=False, **options) as response:
            content = await response.read()
    except aiohttp.ClientError as error:
        cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
        raise ConnectionError(f"{platform} cannot be reached: {cause}") from None
    if response.status == 429:
        raise RetryAfterError(retry_after(response.headers, USUAL_WAIT))
    from_a_proxy = content and response.content_type == "text/html"
    if response.status >= 500 or response.status in (407, 408) or from_a_proxy:
        raise ConnectionError(f"{platform} is not answering properly ({response.status})")
    link = response.links.get("next")
    return Reply(response.status, response.headers, json_object(content), URL(link["url"]) if link else None)


def retry_after(headers: Mapping[str, str], usual: float) -> float:
    """Return the seconds that a Retry-After header asks for, at least one. Without such a number, `usual`."""
    asked = headers.get("Retry-After", "")
    return max(1, float(asked)) if re.fullmatch(r"\d{1,9}(\.\d+)?", asked) else usual


async def download(url: str | URL, headers: Mapping[str, str] | None = None) -> AsyncIterator[bytes]:
    """Stream a file. A redirect to another server is followed without the Authorization header."""
    async with aio.request("GET", url, headers=headers) as response:
        if not response.ok:
            raise ConnectionError(f"the download was refused ({response.status})")
        async for chunk in response.content.iter_any():
            yield chunk


def json_object(content: bytes | str) -> Json:
    """Parse a JSON object. Anything else gives an empty one."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def request_id(setup: Setup, key: str) -> str:
    """Return a piece's key as a UUID that no other install, and no earlier life of this channel, has used."""
    digest = hashlib.sha256(f"{Bookmark(setup).began} {key}".encode()).digest()
    return str(uuid.UUID(bytes=digest[:16], version=4))


class OAuthClient:
    """Makes calls with an access token, which `sign_in` fetches anew whenever it is old or refused."""

    def __init__(self, platform: str, clock: Clock, sign_in: Callable[[], Awaitable[Reply]]) -> None:
        self._platform = platform
        self._clock = clock
        self._sign_in = sign_in
        self._token = ""
        self._renew_at: datetime | None = None
        self._renewing = asyncio.Lock()

    async def headers(self) -> dict[str, str]:
        async with self._renewing:
            if self._renew_at is None or self._renew_at <= self._clock.now():
                answer = (await self._sign_in()).body
                if "access_token" not in answer:
                    cause = str(answer.get("error_description") or answer.get("error") or "no reason given")
                    raise FatalError(f"{self._platform} refuses the sign-in: {cause.splitlines()[0]}")
                self._token = answer["access_token"]
                self._renew_at = self._clock.now() + timedelta(seconds=int(answer["expires_in"]) / 2)
        return {"Authorization": f"Bearer {self._token}"}

    async def call(self, method: str, url: str, headers: Mapping[str, str] | None = None, **options: Any) -> Reply:
        for _ in range(2):
            sent = {**(headers or {}), **await self.headers()}
            if (reply := await call(self._platform, method, url, headers=sent, **options)).status != 401:
                return reply
            self._renew_at = None
        raise FatalError(f"{self._platform} does not accept a token that it has just issued. Check the app's set-up.")

    async def download(self, url: str) -> AsyncIterator[bytes]:
        async for chunk in download(url, await self.headers()):
            yield chunk
