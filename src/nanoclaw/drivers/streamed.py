"""A sandbox that the host reaches through one stream of bytes. `runner.relay` is the other end.

A driver supplies the stream, and the folders that `folders` lists. The rest is the same under every such driver.
"""

import asyncio
import json
import logging
import socket
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import msgspec

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox import inside
from nanoclaw.core.sandbox.limits import Watch
from nanoclaw.core.sandbox.safe_dir import SafeDirError
from nanoclaw.core.sandbox.spec import Mount, Spec, enclosing
from nanoclaw.drivers.children import TAIL_BYTES, describe_end
from nanoclaw.drivers.freshness import LONGEST_CACHE_SECONDS, Freshness
from nanoclaw.drivers.mailbox_copy import MailboxCopy
from nanoclaw.drivers.mounts import prepare_mounts
from nanoclaw.drivers.runtime import RUNNER
from nanoclaw.protocol import layout
from nanoclaw.protocol.fingerprint import fingerprint
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, MAX_FILES, MAX_OUTBOUND_BYTES
from nanoclaw.protocol.tunnel import CHUNK_BYTES, SOCKETS, Frame, Isolation, Kind, Start, Tunnel, Writer
from nanoclaw.protocol.usage import Usage

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256  # To each socket, so that downloads cannot crowd out calls.
MAILBOX_BYTES = MAX_FILES * MAX_FILE_BYTES + 4 * MAX_OUTBOUND_BYTES
RECHECK_SECONDS = 0.05
PINGS_PER_LEASE = 4
LOST = 255  # The status of a sandbox that ended without its relay's report.


class Stream(Protocol):
    """The relay's standard input and output. `reader` must come to its end when the relay or the connection does."""

    @property
    def reader(self) -> asyncio.StreamReader: ...

    @property
    def writer(self) -> Writer: ...

    async def end(self) -> str:
        """Return once nothing of the sandbox runs any more, and say what is known of why it ended. Never raises.

        It is called once, after `writer` has been closed, which ends a relay that can still hear.
        """


@dataclass(frozen=True)
class Folders:
    """The host's folders, outer ones first, and the size of each folder in memory, which anyone may write."""

    mounts: list[Mount]
    scratch: dict[str, int]


def folders(spec: Spec, home: Home) -> Folders:
    """Make the spec's folders ready, and return those that a driver must supply. The stream stands in for the rest."""
    on_stream = (layout.LINK, layout.INBOUND, layout.OUTBOUND)
    mounts = [mount for mount in prepare_mounts(spec, home) if mount.target not in on_stream]
    scratch = {"/tmp": inside.TMP_BYTES, "/dev/shm": inside.SHM_BYTES, layout.LINK: 4096, layout.MAILBOX: MAILBOX_BYTES}
    if not enclosing(inside.HOME, mounts):
        scratch[inside.HOME] = inside.SHM_BYTES
    return Folders(mounts, scratch)


class StreamedSandbox:
    """Implements `Sandbox`. `controllers` are those of the cgroup that the relay finds at /sys/fs/cgroup."""

    def __init__(self, spec: Spec, stream: Stream, controllers: Collection[str], isolation: Isolation) -> None:
        self.watch = Watch(spec.limits)
        self.watch.controllers = controllers
        self._spec = spec
        self._stream = stream
        self._isolation = isolation
        self._link = next((mount.source for mount in spec.mounts if mount.target == layout.LINK), None)
        self._mailbox = MailboxCopy.of(spec.mounts)
        self._freshness = Freshness(spec.mounts)
        self._tunnel = Tunnel(stream.reader, stream.writer)
        self._connections: dict[bytes, set[asyncio.Task[None]]] = {name.encode(): set() for name in SOCKETS}
        self._rung = False
        self._running = asyncio.Event()
        self._status, self._cause = LOST, ""
        self._fingerprints: asyncio.Queue[bytes] = asyncio.Queue(1)
        self._news = asyncio.Event()
        self._to_ring = asyncio.Event()
        self._stopping = asyncio.Event()
        self._measured = asyncio.Event()
        self._answered = asyncio.Event()
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _: self._news.set())

    @property
    def alive(self) -> bool:
        return not self._life.done()

    async def ready(self) -> bool:
        """Wait until the command runs. False if the sandbox ended first."""
        await self._until(self._running.is_set)
        return self._running.is_set()

    def ring(self) -> None:
        self.watch.renew()
        self._to_ring.set()

    async def listen(self) -> bool:
        await self._until(lambda: self._rung)
        rung, self._rung = self._rung, False
        return rung

    async def stop(self) -> None:
        self._stopping.set()
        await asyncio.wait([self._life])

    async def status(self) -> int:
        await asyncio.wait([self._life])
        return self._status

    async def cause(self) -> str:
        await asyncio.wait([self._life])
        return self._cause

    async def _until(self, condition: Callable[[], bool]) -> None:
        while self.alive and not condition():
            self._news.clear()
            await self._news.wait()

    async def _live(self) -> None:
        """Run the sandbox's tasks until it is stopped or one of them ends, and then end it."""
        work = [self._serve(), self._speak(), self._keep_measuring(), self._keep_lease(), self._stopping.wait()]
        tasks = [asyncio.create_task(each) for each in work]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (*tasks, *set().union(*self._connections.values())):
                task.cancel()
            self._stream.writer.close()
        for result in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(result, Exception):
                log.warning("The sandbox %s is stopped: %r", self._spec.name, result)
                self._cause = self._cause or f"the host stopped it: {result}"
        discarding = asyncio.create_task(self._discard_output())
        ending = await self._stream.end()
        discarding.cancel()
        self._cause = self._cause or ending

    async def _discard_output(self) -> None:
        with suppress(ConnectionError):
            while await self._stream.reader.read(CHUNK_BYTES):  # A process cannot end while it has output left.
                pass

    async def _speak(self) -> None:
        """Send the start, and then each ring, with the inbound file if that has changed."""
        spec, mailbox = self._spec, self._mailbox
        if sent := mailbox and mailbox.inbound():
            self._tunnel.post(Kind.INBOUND, sent)
        for payload in mailbox.outbound() if mailbox else ():
            self._tunnel.post(Kind.OUTBOUND, payload)
        command, cgroups = list(spec.command or (RUNNER,)), list(self.watch.controllers)
        env, limits = inside.environment(spec), asdict(spec.limits)
        start = Start(inside.UID, inside.ENTRY, command, env, spec.workdir, limits, cgroups, self._isolation)
        self._tunnel.post(Kind.START, json.dumps(asdict(start)).encode())
        while await self._to_ring.wait():
            self._to_ring.clear()
            image = mailbox and mailbox.inbound()
            await self._await_arrival(self._freshness.changed())
            await (self._tunnel.send(Kind.INBOUND, image) if image and image != sent else self._tunnel.send(Kind.RING))
            sent = image

    async def _await_arrival(self, files: dict[str, Path]) -> None:
        """Wait until the sandbox sees these files as the host does."""
        deadline = asyncio.get_running_loop().time() + LONGEST_CACHE_SECONDS
        while files:
            self._tunnel.post(Kind.FINGERPRINTS, json.dumps(list(files)).encode())
            seen = dict(zip(files, msgspec.json.decode(await self._fingerprints.get(), type=list[str]), strict=True))
            if files := {name: path for name, path in files.items() if seen[name] != fingerprint(path)}:
                if asyncio.get_running_loop().time() > deadline:
                    raise SafeDirError(min(files), "the sandbox's mount still shows an earlier version")
                await asyncio.sleep(RECHECK_SECONDS)

    async def _keep_measuring(self) -> None:
        await self._running.wait()
        while True:
            await self.watch.until_next_look()
            self._measured.clear()
            self._tunnel.post(Kind.USAGE)
            await self._measured.wait()

    async def _keep_lease(self) -> None:
        lease = self._isolation.lease_seconds
        while lease:
            await asyncio.sleep(lease / PINGS_PER_LEASE)
            self._answered.clear()
            self._tunnel.post(Kind.PING)
            try:
                await asyncio.wait_for(self._answered.wait(), lease)
            except TimeoutError:
                raise ConnectionError(f"it did not answer for {lease:g} seconds") from None
        await self._stopping.wait()

    async def _serve(self) -> None:
        while frame := await self._tunnel.receive():
            if frame.kind is Kind.EXIT:
                status, _, tail = frame.payload.partition(b" ")
                self._status, self._cause = int(status), describe_end(int(status), tail[-TAIL_BYTES:])
                return
            await self._take(frame)

    async def _take(self, frame: Frame) -> None:
        if frame.kind is Kind.OPEN:
            await self._open(frame.connection, frame.payload)
        elif frame.kind is Kind.USAGE:
            self._measured.set()
            if not self.watch.within_limits(msgspec.json.decode(frame.payload, type=Usage)):
                self._stopping.set()
        elif frame.kind is Kind.PING:
            self._answered.set()
        elif frame.kind is Kind.FINGERPRINTS:
            self._fingerprints.put_nowait(frame.payload)
        elif frame.kind is not Kind.OUTBOUND or (self._mailbox and self._mailbox.store(frame.payload)):
            self._running.set()
            self._rung |= frame.kind is not Kind.START
            self._news.set()

    async def _open(self, number: int, name: bytes) -> None:
        connections = self._connections.get(name)
        if self._link and connections is not None and len(connections) < MAX_CONNECTIONS:
            with suppress(OSError):
                task = self._tunnel.carry(number, _connect(self._link / name.decode()), asyncio.create_task)
                connections.add(task)
                task.add_done_callback(connections.discard)
                await asyncio.sleep(0)  # Lets the listener accept it, so that a burst does not fill its backlog.
                return
        await self._tunnel.send(Kind.REFUSE, connection=number)
        await self._tunnel.send(Kind.DATA, connection=number)


def _connect(path: Path) -> socket.socket:
    """Connect through a short link, since a socket's address holds only about 100 bytes."""
    connection = socket.socket(socket.AF_UNIX)
    connection.setblocking(False)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            Path(short, "to").symlink_to(path.absolute())
            connection.connect(f"{short}/to")
    except OSError:
        connection.close()
        raise
    return connection
