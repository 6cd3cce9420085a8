"""Keeps a burst of requests from holding up all else that the host does."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from weakref import WeakValueDictionary


class Turnstile:
    """Lets one request through each gate in a round of the event loop. A request that comes alone does not wait.

    Callers take turns at a gate, so that one's thousand requests hold up another's by one.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[tuple[Hashable, ...], asyncio.Lock] = WeakValueDictionary()

    async def enter(
        self, gate: Hashable, caller: Hashable = None, ready: Callable[[], Awaitable[None]] | None = None
    ) -> bool:
        """Return whether the request had to wait. The gate stays shut until `ready` returns."""
        passage, line = (self._locks.setdefault(key, asyncio.Lock()) for key in ((gate,), (gate, caller)))
        waits = passage.locked() or line.locked()
        async with line:
            await passage.acquire()
        try:
            if ready:
                await ready()
        finally:
            asyncio.get_running_loop().call_soon(passage.release)
        return waits
