"""Runs signal-cli, and writes each message that it receives to the spool before the host hears of it.

signal-cli deletes its own copy of a message as soon as it has printed it. This process outlives a host that is killed,
so what is printed meanwhile is still kept. Told to stop, signal-cli drops a message that it is working on. So it is
told only while it has none, and the mark of `channels.gaps` is left if one passed through after that.

The arguments are the mark, signal-cli's folder, and then the command.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from nanoclaw.channels.spool import Spool

ORDERLY = (0, 128 + signal.SIGTERM)  # Java's status after it has run its shutdown hooks.
IDLE_SECONDS = 5
SPOOLED = b'{"jsonrpc": "2.0", "method": "spooled"}\n'


class Cache:
    """The folders in which signal-cli keeps each message from its arrival until it is printed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._at_stop: dict[Path, int] | None = None

    def note_stop(self) -> bool:
        """Record how things stand as signal-cli is told to stop. Return False if it is working on a message."""
        if self._at_stop is None:
            self._at_stop = self._if_empty()
        return self._at_stop is not None

    def untouched_since_stop(self) -> bool:
        return self._at_stop is not None and self._at_stop == self._if_empty()

    def _if_empty(self) -> dict[Path, int] | None:
        with suppress(OSError):
            times = {path: path.stat().st_mtime_ns for path in self._folder.glob("data/*.d/msg-cache/**/")}
            if not any(each.is_file() for folder in times for each in folder.iterdir()):
                return times
        return None


def main(mark: Path, cache: Cache, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: cache.note_stop())  # A service manager sends it to signal-cli too.
    spool, started = Spool(mark.parent), False
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=_pass_requests, args=(child.stdin, cache), daemon=True).start()
    for line in child.stdout or ():
        started = True
        if event := _received(line):
            spool.put_when_room(event)
        with suppress(BrokenPipeError):
            _write(SPOOLED if event else line)
    if (child.wait() in ORDERLY and cache.untouched_since_stop()) or not started:
        mark.unlink(missing_ok=True)


def _pass_requests(requests: IO[bytes], cache: Cache) -> None:
    with suppress(BrokenPipeError), requests:
        while data := os.read(sys.stdin.fileno(), 2**16):
            requests.write(data)
            requests.flush()
        deadline = time.monotonic() + IDLE_SECONDS
        while not cache.note_stop() and time.monotonic() < deadline:
            time.sleep(0.05)


def _received(line: bytes) -> object:
    with suppress(ValueError):
        match json.loads(line):
            case {"method": "receive", "params": {"result": event}}:
                return event
    return None


def _write(line: bytes) -> None:
    while line:
        line = line[os.write(sys.stdout.fileno(), line) :]


if __name__ == "__main__":
    main(Path(sys.argv[1]), Cache(Path(sys.argv[2])), sys.argv[3:])
