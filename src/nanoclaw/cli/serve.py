"""`ncl serve`: the host as a process, with its signals and its limits."""

import asyncio
import ctypes
import logging
import os
import resource
import signal
import sys
from contextlib import suppress

from nanoclaw.app import RunningHost, running_host
from nanoclaw.cli.collector import Collector
from nanoclaw.cli.host_log import start_log
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import DatabaseFaultError, UsageError
from nanoclaw.core.store.file_lock import UpdateLock
from nanoclaw.features.alerts.database_monitor import page_failed_start
from nanoclaw.tools.maintenance import proxy_variables

log = logging.getLogger(__name__)

OPEN_FILES = (10_240, 65_536)  # macOS may refuse more than the first.
M_ARENA_MAX = -8


def serve_forever(call: Call, port: int | None, *, attached: bool) -> None:
    settings = call.settings
    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"port: {port} is not between 0 and 65535.")
    call.home.create()
    with suppress(AttributeError):  # Only glibc has it. Each thread would get a heap, and keep all that it ever used.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    start_log(call)
    proxy_variables.restore(call.vault)
    _allow_more_files()
    update = UpdateLock(call.home.data)
    try:
        makes_way = update.held() or asyncio.run(_serve(call, settings.port if port is None else port, attached))
    except DatabaseFaultError as fault:
        page_failed_start(call.home, fault)
        raise
    if makes_way:
        log.info("Waiting for `ncl update` or `ncl restore`")
        update.wait()
        # The same process runs whichever release is there now, so whatever supervises it has nothing to do.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


async def _serve(call: Call, port: int, attached: bool) -> bool:
    """Whether it stopped only to make way for an update."""
    loop, stop, hurry = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
    received: list[signal.Signals] = []

    def on_signal(number: signal.Signals) -> None:
        if received or number is signal.SIGINT or (attached and number is signal.SIGTERM):
            hurry.set()
        received.append(number)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM, UpdateLock.SIGNAL):
        loop.add_signal_handler(number, on_signal, number)
    if not call.home.database.exists():
        raise call.no_database()
    ports = [port, 0] if attached else [port]  # A chat finds its host wherever it listens.
    async with running_host(call.home, call.clock, ports) as host:
        Collector().start()
        log.info("Ready at http://127.0.0.1:%s for %s", host.port, call.home.root)
        if attached:
            loop.add_reader(sys.stdin, _stop_once_unused, host, stop)
        await stop.wait()
        if received and not hurry.is_set():
            waits = [asyncio.ensure_future(host.drain()), asyncio.ensure_future(hurry.wait())]
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            for each in waits:
                each.cancel()
    return set(received) == {UpdateLock.SIGNAL}


def _allow_more_files() -> None:
    """Raise the limit on open files. Each waiting client and live sandbox holds some, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        for wanted in OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, hard) if hard > 0 else wanted), hard))


def _stop_once_unused(host: RunningHost, stop: asyncio.Event) -> None:
    """Stop the host once no chat uses it.

    The chat that started this host has ended. Another may have joined it meanwhile.
    """
    loop = asyncio.get_running_loop()
    loop.remove_reader(sys.stdin)
    if host.terminal.watched:
        loop.call_later(0.1, _stop_once_unused, host, stop)
    else:
        stop.set()
