"""Starts the host: the core, then each feature, then the HTTP listener."""

import asyncio
import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from nanoclaw.channels.manager import Platforms
from nanoclaw.core import feature
from nanoclaw.core.channels.connections import Channels
from nanoclaw.core.channels.local import LocalChannel
from nanoclaw.core.channels.protocol import Channel
from nanoclaw.core.clock import Clock
from nanoclaw.core.home import Home
from nanoclaw.core.host import Host
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store import channel_health, sessions
from nanoclaw.core.store.database import Database
from nanoclaw.http.server import Api


@dataclass(frozen=True)
class RunningHost:
    port: int
    terminal: LocalChannel
    drain: Callable[[], Awaitable[None]]
    channels: Channels


@asynccontextmanager
async def running_host(
    home: Home, clock: Clock, ports: Sequence[int], more_channels: Sequence[Channel] = ()
) -> AsyncIterator[RunningHost]:
    """Run a host, and yield once it is ready."""
    settings, lock = SettingsFile(home.settings), HostLock(home)
    settings.current()
    async with AsyncExitStack() as stack:
        bell = stack.enter_context(lock.hold())
        db = stack.enter_context(closing(Database(home.database)))
        stack.enter_context(db.file.pinned())
        db.migrate_features(feature.from_other_packages())
        sessions.none_live(db)
        channel_health.forget_all(db)

        host = Host(home, db, clock, settings, await stack.enter_async_context(AsyncExitStack()))
        stack.push_async_callback(host.close)
        for start in feature.hooks("start"):
            if inspect.isawaitable(starting := start(host)):
                await starting
        for channel in more_channels:
            host.part(Platforms).add(channel)
        db.never_block()
        db.cache_reads()
        host.open()

        def command_ran() -> None:
            os.read(bell, 65536)
            host.supervisor.command_ran()

        asyncio.get_running_loop().add_reader(bell, command_ran)
        stack.callback(asyncio.get_running_loop().remove_reader, bell)
        port = await stack.enter_async_context((api := host.part(Api)).listen(ports))
        lock.announce(port)
        yield RunningHost(port, api.terminal, host.sessions.drain, host.channels)
