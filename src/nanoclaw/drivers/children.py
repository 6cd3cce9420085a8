"""Ending a child process, and saying how it ended. Shared by all drivers."""

import asyncio
from asyncio.subprocess import Process
from contextlib import suppress

READ_BYTES = 64 * 1024
TAIL_BYTES = 2000


async def read_tail(errors: asyncio.StreamReader) -> bytes:
    """Read to the end, and return the last of it."""
    tail = b""
    while words := await errors.read(READ_BYTES):
        tail = (tail + words)[-TAIL_BYTES:]
    return tail


def describe_end(status: int, tail: bytes) -> str:
    ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
    words = "".join(c for c in tail.decode(errors="replace") if c.isprintable() or c == "\n").strip()
    return f"{ending}: {words}" if words else ending


async def kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()
