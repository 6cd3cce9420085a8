"""The host's copy of a mailbox that lives inside its sandbox. The core reads and writes it as it would the original."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nanoclaw.core.sandbox.safe_dir import MissingError, SafeDir, SafeDirError, walk
from nanoclaw.core.sandbox.spec import Mount
from nanoclaw.protocol import layout
from nanoclaw.protocol.mailbox import (
    FILES_FOLDER,
    INBOUND_FILE,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_OUTBOUND_BYTES,
    OUTBOUND_FILE,
)

JOURNAL_FILE = f"{OUTBOUND_FILE}-journal"
MAX_WAITING_BYTES = 2 * MAX_FILES * MAX_FILE_BYTES  # The host takes a row's files as soon as the row has come.
ENTRY_BYTES = 256 * 1024  # The least that a file or a folder counts for, which limits their number.
MEASURE_AFTER_BYTES = 64 * 1024 * 1024


class MailboxCopy:
    def __init__(self, inbound: Path, outbound: Path) -> None:
        self._inbound = inbound / INBOUND_FILE
        self._outbound = SafeDir(outbound)
        self._has_journal = False
        self._unmeasured = 0

    @classmethod
    def of(cls, mounts: Sequence[Mount]) -> "MailboxCopy | None":
        sources = {mount.target: mount.source for mount in mounts}
        return cls(sources[layout.INBOUND], sources[layout.OUTBOUND]) if layout.INBOUND in sources else None

    def inbound(self) -> bytes:
        """Return the bytes of inbound.db. The core never awaits within a write, so they are consistent."""
        return self._inbound.read_bytes()

    def outbound(self) -> list[bytes]:
        """Return the files that the runner starts with. A journal is there if another driver's runner was killed."""
        payloads = []
        for name in (OUTBOUND_FILE, JOURNAL_FILE):
            with suppress(MissingError):
                payloads.append(b"\0".join((name.encode(), self._outbound.read(name, MAX_OUTBOUND_BYTES))))
        self._has_journal = len(payloads) > 1
        return payloads

    def store(self, payload: bytes) -> bool:
        """Write one file that the relay sent, and return whether it was outbound.db. ValueError if it broke a rule."""
        name, _, content = payload.partition(b"\0")
        if (path := name.decode()) == OUTBOUND_FILE:
            self._outbound.write(path, content)
            if self._has_journal:
                self._outbound.remove(JOURNAL_FILE)
            return True
        if not path.startswith(f"{FILES_FOLDER}/"):
            raise ValueError(f"a file named {path[:50]!r}")
        with suppress(SafeDirError):  # The row's reader is told that the file is missing.
            self._outbound.write(path, content)
        self._count(len(content) + ENTRY_BYTES * path.count("/"))
        return False

    def _count(self, written: int) -> None:
        """Keep the files that the host has not taken within their limit."""
        self._unmeasured += written
        if self._unmeasured > MEASURE_AFTER_BYTES:
            self._unmeasured = 0
            if sum(max(status.st_size, ENTRY_BYTES) for *_, status in walk(self._outbound.root)) > MAX_WAITING_BYTES:
                raise ValueError("more files than any messages can take")
