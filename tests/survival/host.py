"""`ncl serve` with a clock that the test moves and a channel to the test's platform, unless its port is 0.

It imports once, and forks a host for each line of standard input, so that a restart costs no imports. It prints each
host's process id, and then its exit status.
"""

import asyncio
import gc
import json
import mmap
import os
import pkgutil
import re
import struct
import sys
import time
import traceback
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from pathlib import Path

import nanoclaw
from nanoclaw.core.channels.protocol import Incoming
from nanoclaw.core.clock import Clock


class SharedClock(Clock):
    """The same in every process. A jump back changes the date, but makes no sleep longer, as with the real one."""

    def __init__(self, path):
        with path.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), 16)
        self._seconds = memoryview(self._memory).cast("d")  # The offset of the date, and all jumps forward.

    @classmethod
    def create(cls, path):
        path.write_bytes(struct.pack("dd", 0, 0))
        return cls(path)

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._seconds[0])

    def awake(self):
        return super().awake() + self.gained()

    def gained(self):
        return timedelta(seconds=self._seconds[1])

    def jump(self, seconds):
        self._seconds[0] += seconds
        self._seconds[1] += max(seconds, 0)

    async def sleep(self, seconds, wake=None):
        wake, end = wake or asyncio.Event(), time.monotonic() + self._seconds[1] + seconds
        while (left := end - time.monotonic() - self._seconds[1]) > 0 and not wake.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, 0.1)):
                    await wake.wait()
        wake.clear()


class Channel:
    """The other end is `world.Platform`."""

    name = "test"

    def __init__(self, port):
        self._port = port

    async def run(self, inbox):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        with closing(writer):
            writer.write(b"null\n")
            if await reader.readline():
                inbox.connected()
            while line := await reader.readline():
                chat, message_id, text, person, direct = json.loads(line)
                await inbox.receive(Incoming(chat, message_id, person, text, direct=direct, mentioned=True))
                writer.write(b"ok\n")

    async def send(self, message):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        with closing(writer):
            writer.write(json.dumps([message.key, message.chat, message.text]).encode() + b"\n")
            if not await reader.readline():
                raise ConnectionError("the platform hung up")
        return message.key

    async def ping(self):
        pass

    def show(self, activity):
        pass


def main(home, clock, platform_port):
    import pydantic_ai.direct
    import pydantic_ai.models.anthropic  # noqa: F401

    from nanoclaw.cli import serve
    from nanoclaw.core.commands.call import Call
    from nanoclaw.core.home import Home

    if int(platform_port):
        serve.running_host = partial(serve.running_host, more_channels=[Channel(int(platform_port))])
    else:
        from nanoclaw.channels.platforms import slack, telegram  # noqa: F401
        from nanoclaw.core.channels import connections

        # This clock runs hundreds of times too fast for a real round trip.
        connections.PING_EVERY, connections.PING_TIMEOUT = 3600, 10**7
    for module in pkgutil.walk_packages(nanoclaw.__path__, "nanoclaw."):
        if re.match(r"nanoclaw\.(core|gateway\.(models|proxy)|http|admin|features)\b", module.name):
            with suppress(ImportError):  # It belongs to an extra.
                import_module(module.name)
    gc.freeze()
    for _ in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        try:
            serve.serve_forever(Call(Home(Path(home)), SharedClock(Path(clock))), 0, attached=False)
        except BaseException:
            traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
