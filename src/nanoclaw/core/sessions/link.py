"""The host's end of one session's link: the socket and its framing. `protocol.link` is the contract."""

import asyncio
import logging
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nanoclaw.core.errors import UserError
from nanoclaw.protocol.link import CALLS_SOCKET, MAX_CALL_BYTES
from nanoclaw.protocol.model import ModelError

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 16
MAX_ADDRESS_BYTES = 100

Answerer = Callable[[str, msgspec.Raw], Awaitable[object]]


@dataclass(frozen=True)
class _Call:
    call: str
    args: msgspec.Raw


def listen_at(path: Path) -> socket.socket:
    """Listen on a Unix socket.

    A home's path may be too long for a socket's address. Then it is bound through a short link.
    """
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    if len(bytes(path)) < MAX_ADDRESS_BYTES:
        listener.bind(str(path))
        return listener
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        Path(short, "to").symlink_to(path.parent)
        listener.bind(f"{short}/to/{path.name}")
    return listener


class Link:
    def __init__(self, folder: Path, answer: Answerer) -> None:
        self._folder = folder
        self._answer = answer
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        listener = listen_at(self._folder / CALLS_SOCKET)
        self._server = await asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_CALL_BYTES)

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            writer.write(_error("refused", f"More than {MAX_CONNECTIONS} calls to the host at once."))
            writer.close()
            return
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        call: asyncio.Task[None] | None = None
        try:
            # Reading on while a call runs is how we learn that its caller has gone.
            while (line := await reader.readline()) and (call is None or call.done()):
                call = asyncio.create_task(self._reply(line, writer))
                del line  # It may be a whole conversation, and the connection may now be idle for minutes.
                await writer.drain()
        except ValueError:
            writer.write(_error("too_large", f"A call to the host may hold {MAX_CALL_BYTES // 2**20} MB at most."))
        except ConnectionError:
            pass
        finally:
            writer.close()
            if call:
                call.cancel()
                with suppress(asyncio.CancelledError):
                    await call

    async def _reply(self, line: bytes, writer: asyncio.StreamWriter) -> None:
        try:
            call = msgspec.json.decode(line, type=_Call)
            reply = msgspec.json.encode({"ok": True, "data": await self._answer(call.call, call.args)}) + b"\n"
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            reply = _error("invalid", f"The call is malformed: {error}")
        except ModelError as error:
            reply = _error(error.fault, str(error))
        except UserError as error:
            reply = _error(error.code, str(error))
        except Exception:
            log.exception("A call from a sandbox failed")
            reply = _error("failed", "The host failed on this call. Its log has the cause.")
        writer.write(reply)


def _error(code: str, message: str) -> bytes:
    return msgspec.json.encode({"ok": False, "error": {"code": code, "message": message}}) + b"\n"
