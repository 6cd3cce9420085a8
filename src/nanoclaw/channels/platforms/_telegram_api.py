"""Calls to Telegram's Bot API. Every address there holds the token, so no error names one."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import aiohttp

from nanoclaw.channels.platform import Json
from nanoclaw.channels.protocol import FatalError, File
from nanoclaw.channels.rest import json_object
from nanoclaw.net import aio

CALL_SECONDS = 60
FILE_SECONDS = 280


class ApiError(Exception):
    """Telegram refused a call."""

    def __init__(self, status: int, description: str, parameters: Json, chat: str) -> None:
        super().__init__(description)
        self.status = status
        self.retry_after: int | None = parameters.get("retry_after")
        self.chat = chat
        self.moved_to: int | None = parameters.get("migrate_to_chat_id")

    @property
    def is_bad_request(self) -> bool:
        """Whether the fault is in what was sent, so that another form of it may be taken."""
        return self.status == 400 and not self.moved_to and not self.retry_after


class BotApi:
    def __init__(self, server: str, token: str) -> None:
        if not (parts := re.fullmatch(r"([0-9]+):[\w-]+", token, re.ASCII)):
            raise FatalError("That is not a bot token. @BotFather gives one, such as 123456:ABC-DEF.")
        self.bot_id = int(parts[1])
        self._methods = f"{server}/bot{token}"
        self._files = f"{server}/file/bot{token}"
        self._http: aiohttp.ClientSession | None = None
        self._users = 0

    @asynccontextmanager
    async def session(self) -> AsyncIterator[aiohttp.ClientSession]:
        """Keep connections open. They close when the last such block ends, so a failed poll cuts off no send."""
        http = self._http = self._http or aio.session()
        self._users += 1
        try:
            yield http
        finally:
            self._users -= 1
            if not self._users:
                self._http = None
                await http.close()

    async def call(self, method: str, **arguments: Any) -> Any:
        """Return a method's result. An argument that is None is left out, and a `File` is uploaded."""
        form, seconds = aiohttp.FormData(quote_fields=False), CALL_SECONDS
        with ExitStack() as files:
            for name, value in arguments.items():
                if isinstance(value, File):
                    form.add_field(name, "attach://upload")
                    form.add_field("upload", files.enter_context(value.path.open("rb")), filename=value.name)
                    seconds = FILE_SECONDS
                elif value is not None:
                    form.add_field(name, value if isinstance(value, str) else json.dumps(value))
            async with self._request("POST", f"{self._methods}/{method}", seconds, form) as response:
                status, answer = response.status, json_object(await response.read())
        if answer.get("ok") and "result" in answer:
            return answer["result"]
        description = answer.get("description") or ("the file is too large" if status == 413 else "")
        if not description:
            raise ConnectionError(f"the server's answer is not one of the Bot API ({status})")
        if status >= 500:
            raise ConnectionError(f"Telegram is not answering properly: {description}")
        raise ApiError(status, description, answer.get("parameters") or {}, arguments.get("chat_id", ""))

    async def download(self, path: str) -> AsyncIterator[bytes]:
        async with self._request("GET", f"{self._files}/{path}", FILE_SECONDS) as response:
            if not response.ok:
                raise ConnectionError(f"the download was refused ({response.status})")
            async for chunk in response.content.iter_any():
                yield chunk

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, seconds: float, form: aiohttp.FormData | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(total=seconds)
        try:
            async with self.session() as http, http.request(method, url, data=form, timeout=timeout) as response:
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise ConnectionError(f"Telegram cannot be reached: {cause}") from None
