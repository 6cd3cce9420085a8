"""The channels of this machine, `http` and `terminal`. Their platform is the store itself; `http` is their wire."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from nanoclaw.core.channels.protocol import Activity, ActivityKind, Inbox, Incoming, Outgoing
from nanoclaw.core.errors import UserError

if TYPE_CHECKING:  # Every `ncl` command needs the names below, and asyncio would be a fifth of its run.
    import asyncio

HTTP = "http"
TERMINAL = "terminal"
API = "api"  # Programs that hold a chat token. Nobody sees a post there until the program next asks.
FIRST_AGENT = "assistant"  # What set-up names it, and so its chat in the terminal.
LOCAL_CHANNELS = (HTTP, TERMINAL)
OWNER_HANDLE = "owner"
REFRESHED_AT_ONCE = 10


class LocalChannel:
    def __init__(self, name: str) -> None:
        self.name = name
        self._inbox: Inbox | None = None
        self._watchers: dict[str, set[asyncio.Queue[Activity]]] = {}

    @property
    def watched(self) -> bool:
        return bool(self._watchers)

    async def run(self, inbox: Inbox) -> None:
        import asyncio

        self._inbox = inbox
        inbox.connected()
        await asyncio.Event().wait()

    async def ping(self) -> None:
        """Do nothing: there is no connection to lose."""

    async def send(self, message: Outgoing) -> None:
        self.show(Activity(message.chat, message.thread, ActivityKind.STATE))

    def show(self, activity: Activity) -> None:
        import asyncio

        for queue in self._watchers.get(activity.chat, ()):
            with suppress(asyncio.QueueFull):  # A slow reader misses streamed text; messages it reads from the store.
                queue.put_nowait(activity)

    async def refresh(self) -> None:
        """Make every reader look at the store again, a few at a time, since there may be thousands."""
        import asyncio

        for number, chat in enumerate(list(self._watchers), 1):
            self.show(Activity(chat, "", ActivityKind.STATE))
            if number % REFRESHED_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def post(self, incoming: Incoming) -> None:
        if not self._inbox:
            raise UserError("The host is still starting. Try again in a moment.")
        await self._inbox.receive(incoming)
        self.show(Activity(incoming.chat, "", ActivityKind.STATE))

    @contextmanager
    def watch(self, chat: str) -> Iterator[asyncio.Queue[Activity]]:
        import asyncio

        queue: asyncio.Queue[Activity] = asyncio.Queue(4096)
        watchers = self._watchers.setdefault(chat, set())
        watchers.add(queue)
        try:
            yield queue
        finally:
            watchers.remove(queue)
            if not watchers:
                del self._watchers[chat]
