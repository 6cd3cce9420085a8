"""The stream between the host and a relay, as frames that carry the mailbox, its doorbell and the link.

Both ends always read the stream. Each connection may have WINDOW frames under way in each direction, and earns a
CREDIT for each that its reader took, so one that stalls holds up no other.
"""

import asyncio
import socket
import struct
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Protocol

from nanoclaw.protocol.link import CALLS_SOCKET, PROXY_SOCKET
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES

HEADER = struct.Struct("!BQI")  # Kind, connection, length.
CHUNK_BYTES = 64 * 1024
MAX_MESSAGE_BYTES = MAX_FILE_BYTES + CHUNK_BYTES
WINDOW = 4
SOCKETS = (CALLS_SOCKET, PROXY_SOCKET)
NOT_ISOLATED = "it could connect to"  # How a relay begins to say that `Isolation.unreachable` was reached.


class Kind(IntEnum):
    START = auto()  # From the host: a Start, as JSON. Back, and empty: the command runs.
    RING = auto()
    USAGE = auto()  # From the host, and empty: measure. Back: a Usage, as JSON.
    OPEN = auto()  # The name of the socket that a program has connected to.
    DATA = auto()  # Empty at the end.
    CREDIT = auto()
    REFUSE = auto()  # Nobody reads this connection any more.
    PART = auto()  # The beginning of a long payload, which the next frame of another kind completes.
    INBOUND = auto()  # From the host: the bytes of inbound.db.
    OUTBOUND = auto()  # A file of the outbound folder: its path there, a NUL, and its bytes. From the host, at start.
    FINGERPRINTS = auto()  # From the host: paths, as JSON. Back: the fingerprint of each, as the sandbox sees it.
    PING = auto()  # Renews the lease, and is sent back.
    EXIT = auto()  # The command's exit status, a space, and the last of its standard error.


@dataclass(frozen=True)
class Isolation:
    """What a driver asks of the relay, besides the walls that the driver has built."""

    owner: tuple[int, int] | None = None  # The user and group to become, for a relay that starts as a machine's root.
    lease_seconds: float = 0  # If set, either end gives the other up after this much silence.
    # For a sandbox that must have a network interface: addresses that listen, which it must fail to connect to.
    unreachable: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Start:
    """What the relay runs. `entry` is the shell script that becomes `command`; `cgroups` names controllers."""

    uid: int
    entry: str
    command: list[str]
    env: dict[str, str]
    workdir: str
    limits: dict[str, Any]
    cgroups: list[str]
    isolation: Isolation = field(default_factory=Isolation)


class Writer(Protocol):
    """The part of asyncio.StreamWriter that a tunnel uses."""

    def write(self, data: bytes) -> None: ...

    async def drain(self) -> None: ...

    def is_closing(self) -> bool: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Frame:
    kind: Kind
    connection: int
    payload: bytes


class Connection:
    def __init__(self) -> None:
        self.received: asyncio.Queue[bytes] = asyncio.Queue(WINDOW)
        self.credit = asyncio.BoundedSemaphore(WINDOW)
        self.sending: asyncio.Task[None] | None = None


class Tunnel:
    def __init__(self, reader: asyncio.StreamReader, writer: Writer) -> None:
        self._reader = reader
        self._writer = writer
        self._connections: dict[int, Connection] = {}

    def post(self, kind: Kind, payload: bytes = b"", connection: int = 0) -> None:
        *parts, last = (payload[at : at + CHUNK_BYTES] for at in range(0, len(payload) or 1, CHUNK_BYTES))
        for each, chunk in (*((Kind.PART, part) for part in parts), (kind, last)):
            if not self._writer.is_closing():
                self._writer.write(HEADER.pack(each, connection, len(chunk)) + chunk)

    async def send(self, kind: Kind, payload: bytes = b"", connection: int = 0) -> None:
        self.post(kind, payload, connection)
        with suppress(ConnectionError):  # `receive` reports the end.
            await self._writer.drain()

    async def receive(self) -> Frame | None:
        """Return the next frame that is not a connection's traffic; None at the end.

        ValueError if the rules are broken.
        """
        payload = bytearray()
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                kind, number, length = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                if length > CHUNK_BYTES or len(payload) + length > MAX_MESSAGE_BYTES:
                    raise ValueError(f"a frame of {len(payload) + length} bytes")
                payload += await self._reader.readexactly(length)
                if kind == Kind.PART:
                    continue
                frame, payload = Frame(Kind(kind), number, bytes(payload)), bytearray()
                if frame.kind not in (Kind.DATA, Kind.CREDIT, Kind.REFUSE):
                    return frame
                if connection := self._connections.get(number):
                    _deliver(frame, connection)
        return None

    def carry(
        self, number: int, end: socket.socket, spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    ) -> asyncio.Task[None]:
        """Join a connected socket to its twin at the other end. The task ends, and closes it, when both ways have."""
        end.setblocking(False)
        connection = self._connections[number] = Connection()
        connection.sending = sending = spawn(self._send_from(end, number, connection))

        async def both_ways() -> None:
            try:
                await self._receive_into(end, number, connection)
                await asyncio.wait([sending])
            finally:
                sending.cancel()
                await asyncio.wait([sending])
                self._connections.pop(number, None)
                end.close()

        return spawn(both_ways())

    async def _send_from(self, end: socket.socket, number: int, connection: Connection) -> None:
        while True:
            await connection.credit.acquire()
            try:
                chunk = await asyncio.get_running_loop().sock_recv(end, CHUNK_BYTES)
            except OSError:
                chunk = b""
            await self.send(Kind.DATA, chunk, number)
            if not chunk:
                return

    async def _receive_into(self, end: socket.socket, number: int, connection: Connection) -> None:
        try:
            while chunk := await connection.received.get():
                await asyncio.get_running_loop().sock_sendall(end, chunk)
                await self.send(Kind.CREDIT, connection=number)
            end.shutdown(socket.SHUT_WR)
        except OSError:
            await self.send(Kind.REFUSE, connection=number)


def _deliver(frame: Frame, connection: Connection) -> None:
    if frame.kind is Kind.CREDIT:
        try:
            connection.credit.release()
        except ValueError:
            raise ValueError("a credit for data that was never sent") from None
    elif frame.kind is Kind.REFUSE:
        assert connection.sending
        connection.sending.cancel()
    elif connection.received.full() or len(frame.payload) > CHUNK_BYTES:
        raise ValueError("more data than it had credit for")
    else:
        connection.received.put_nowait(frame.payload)
