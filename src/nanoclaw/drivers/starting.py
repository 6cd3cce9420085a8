"""What drivers do about a start that fails, and about many at once."""

import asyncio
import errno
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from nanoclaw.core.sandbox.safe_dir import SafeDirError
from nanoclaw.core.sandbox.spec import SandboxError

START_SECONDS = 60
# The event loop has time to spare if so many rounds take less processor time than this.
QUIET_ROUNDS, QUIET_SECONDS = 4, 0.001
YIELD_SECONDS = 0.5


class StartQueue:
    """Paces the starts of sandboxes that share the host's processors.

    More at once than there are cores would end no sooner. And a start that had to queue gives way, for a moment, to
    what the host is doing already: taking in messages, and the turns that have begun. Admins have a queue of their
    own, and their turns then find the host with little else under way.
    """

    def __init__(self) -> None:
        self._places = {for_admin: asyncio.Semaphore(os.cpu_count() or 1) for for_admin in (True, False)}

    @asynccontextmanager
    async def place(self, *, for_admin: bool) -> AsyncIterator[None]:
        queued = self._places[for_admin].locked()
        async with self._places[for_admin]:
            until = time.monotonic() + YIELD_SECONDS
            while queued and time.monotonic() < until and await _loop_is_busy():
                pass
            yield


async def _loop_is_busy() -> bool:
    began = time.thread_time()
    for _ in range(QUIET_ROUNDS):
        await asyncio.sleep(0)
    return time.thread_time() - began > QUIET_SECONDS


@asynccontextmanager
async def starting(seconds: float = START_SECONDS) -> AsyncIterator[AsyncExitStack]:
    """Set a deadline for a start, and explain its errors. What is put on the stack runs only on failure."""
    try:
        async with AsyncExitStack() as on_failure, asyncio.timeout(seconds):
            yield on_failure
            on_failure.pop_all()
    except (SafeDirError, OSError) as error:
        raise SandboxError(f"The sandbox cannot start. {_explain(error, seconds)}") from error


def _explain(error: SafeDirError | OSError, seconds: float) -> str:
    if isinstance(error, TimeoutError):
        return f"It was not ready after {seconds:g} seconds. See whether the machine is overloaded."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space."
    return f"{str(error).rstrip('.')}. Mend that, then check with `ncl doctor`."
