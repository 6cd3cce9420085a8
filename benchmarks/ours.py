"""NanoClaw as a user runs it: `ncl init`, `ncl serve`, default settings but for the budget, and the HTTP API."""

import json
import uuid
from contextlib import asynccontextmanager

import aiohttp
import psutil

from benchmarks.measure import UnansweredError
from tests.install import Install


class Client:
    def __init__(self, http):
        self._http = http

    @asynccontextmanager
    async def conversation(self):
        path = f"/api/chats/{uuid.uuid4()}"
        async with self._http.get(f"{path}/events") as events:
            await events.content.readline()
            yield Conversation(self._http, path, events.content)


class Host(Client):
    def __init__(self, install, http):
        super().__init__(http)
        self.install = install
        self.process = psutil.Process(install.process.pid)


class Conversation:
    def __init__(self, http, path, events, headers=None):
        self._headers = headers
        self._http = http
        self._path = path
        self._events = events

    async def send(self, text):
        async with self._http.post(f"{self._path}/messages", json={"text": text}, headers=self._headers) as response:
            await response.read()

    async def reply(self):
        """The message as committed to the store. Its streamed text arrives earlier, and does not count."""
        while True:
            event = await self._next()
            if event["type"] == "message" and event["role"] != "user":
                return event["text"]

    async def end(self):
        while (await self._next()).get("state", "open") == "open":
            pass

    async def _next(self):
        if not (line := await self._events.readline()):
            raise UnansweredError("the host closed the stream")
        return json.loads(line)


@asynccontextmanager
async def running(scratch, model, wire="openai-chat", provide=lambda home: None, **settings):
    install = Install(scratch / f"nanoclaw-{uuid.uuid4().hex[:8]}", model)
    if (done := install.init(wire)).returncode:
        raise RuntimeError(f"ncl init failed: {done.stdout}{done.stderr}")
    install.configure(**settings)
    provide(install.home)
    install.ncl("budgets", "set", "--daily-usd", "1M")  # Scripted turns are priced too. Each is still checked.
    try:
        api = install.serve()
        async with aiohttp.ClientSession(
            api.url,
            headers={"Authorization": f"Bearer {api.token}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            raise_for_status=True,
        ) as http:
            yield Host(install, http)
    finally:
        install.stop()
