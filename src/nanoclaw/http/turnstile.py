"""Keeps a burst of requests from holding up all else that the host does."""

import asyncio
from collections.abc import Hashable
from weakref import WeakValueDictionary


class Turnstile:
    """Lets one request through in each round of the event loop. A request that comes alone does not wait.

    Callers take turns, so that one's thousand requests hold up another's by one. Admins have a gate of their own.
    """

    def __init__(self) -> None:
        self._lines: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._gates = {admin: asyncio.Lock() for admin in (True, False)}

    async def enter(self, caller: Hashable, *, admin: bool) -> bool:
        """Return whether the request had to wait."""
        loop, gate, waited = asyncio.get_running_loop(), self._gates[admin], list[bool]()
        watch = loop.call_soon(waited.append, True)
        async with self._lines.setdefault(caller, asyncio.Lock()):
            await gate.acquire()
        loop.call_soon(gate.release)
        watch.cancel()
        return bool(waited)
