"""The stream of a running container: the engine's client that is attached to it."""

import asyncio
from asyncio.subprocess import Process
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nanoclaw.drivers.children import describe_end, kill, read_tail

GRACE_SECONDS = 1
REMOVALS = 3


class AttachedClient:
    """Implements `Stream`. `remove` makes sure that the sandbox is killed, if closing its input has not ended it.

    A `keeper` does that if the host dies, and is dismissed at the end.
    """

    def __init__(self, client: Process, remove: Callable[[], Awaitable[None]], keeper: Process | None) -> None:
        assert client.stdout and client.stdin and client.stderr
        self.reader, self.writer = client.stdout, client.stdin
        self._client = client
        self._remove = remove
        self._keeper = keeper
        self._tail = asyncio.create_task(read_tail(client.stderr))

    async def end(self) -> str:
        for _ in range(REMOVALS):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._client.wait(), GRACE_SECONDS)
                break
            await self._remove()
        await kill(self._client)
        if self._keeper:
            await self._keeper.communicate(b"\n")
        return describe_end(await self._client.wait(), await self._tail)
