"""Waiting in a command for what another process does."""

import time
from collections.abc import Callable

from nanoclaw.core.commands.call import Call
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import sessions
from nanoclaw.core.store.ids import SessionId


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.02) -> bool:
    """Poll a condition, and return whether it came true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def wait_for_host(call: Call, done: Callable[[], object], seconds: float) -> bool:
    """Have a running host look at the store, and return whether it has `done` its part in time, or has ended."""
    (host := HostLock(call.home)).ring()
    return wait_until(lambda: not host.held() or done(), seconds)


def wait_for_sandbox(call: Call, session_id: SessionId, seconds: float) -> bool:
    """Wait until a closed session's sandbox has stopped, and return whether it did in time."""
    return wait_for_host(call, lambda: not ((session := sessions.get(call.db, session_id)) and session.live), seconds)
