"""The host's side of a session's mailbox. docs/reference/mailbox.md is the contract."""

import asyncio
import fcntl
import json
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from nanoclaw.core.errors import DiskFullError, UserError
from nanoclaw.core.sandbox.outbound import MalformedError, parse
from nanoclaw.core.sandbox.safe_dir import MissingError, SafeDir, SafeDirError, chunks, remove_tree
from nanoclaw.protocol.mailbox import (
    FILES_FOLDER,
    INBOUND_FILE,
    INBOUND_SCHEMA,
    MAX_FILE_BYTES,
    MAX_OUTBOUND_BYTES,
    OUTBOUND_FILE,
    OUTBOUND_SCHEMA,
    Inbound,
    Outbound,
    OutFile,
)

# The bytes that SQLite itself locks for reading.
SHARED_LOCK_START = 0x40000002
SHARED_LOCK_BYTES = 510

# Two seconds in all. A runner holds its lock for the length of one query.
PUT_PAUSES = (0.001,) * 10 + (0.02,) * 100


class BrokenMailbox(UserError):
    code = "broken_mailbox"

    def __init__(self, reason: str) -> None:
        super().__init__(f"The session's mailbox is broken. {reason}")


class Mailbox:
    """The host's end of a sandbox's two SQLite files.

    `prepare` makes the folders `inbound` and `outbound`. The sandbox must get `inbound` read-only.
    """

    def __init__(self, folder: Path) -> None:
        self.inbound = folder / "in"
        self.outbound = folder / "out"
        self._aside = folder / "broken"
        self._safe_dir = SafeDir(self.outbound)
        self._connection: sqlite3.Connection | None = None
        self._putting = asyncio.Lock()

    def prepare(self, acknowledged: int) -> None:
        """Make ready for a new runner. Only while no sandbox runs, and after all that can be read has been."""
        self._discard_inbound()
        if not self._awaits_recovery():
            remove_tree(self.outbound)
            self.outbound.mkdir(parents=True)
            self._safe_dir.make_folder(FILES_FOLDER)
            fresh = _image(OUTBOUND_SCHEMA, "INSERT INTO sqlite_sequence VALUES ('outbound', ?)", acknowledged)
            self._safe_dir.write(OUTBOUND_FILE, fresh)
        self.inbound.mkdir(exist_ok=True)
        fresh = _image(INBOUND_SCHEMA, "INSERT INTO acknowledged VALUES (?)", acknowledged)
        SafeDir(self.inbound).write(INBOUND_FILE, fresh)

    async def put(self, rows: Sequence[Inbound], acknowledged: int) -> None:
        """Add rows of one turn, and delete those of any other. With no rows, delete all."""
        async with self._putting:
            for pause in PUT_PAUSES:
                try:
                    return self._write(rows, acknowledged)
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                        raise DiskFullError(f"The disk that holds {self.inbound} is full. Free some space.") from None
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise BrokenMailbox(f"{INBOUND_FILE} cannot be written: {error}.") from None
                await asyncio.sleep(pause)
        raise BrokenMailbox(f"The sandbox keeps {INBOUND_FILE} locked.")

    def read(self, after: int) -> list[Outbound] | None:
        """Return the next batch of rows past `after`: call until it is empty. None means busy, try again later."""
        try:
            image = self._snapshot()
            return None if image is None else parse(image, after)
        except (SafeDirError, MalformedError) as error:
            if isinstance(error, MissingError) and not (self._connection or (self.inbound / INBOUND_FILE).exists()):
                return []
            raise BrokenMailbox(str(error)) from None

    def file_size(self, file: OutFile) -> int:
        """Return the size of a file that a row names. Raises SafeDirError."""
        with self._safe_dir.open(f"{FILES_FOLDER}/{file.path}") as opened:
            return os.fstat(opened.fileno()).st_size

    def take_file(self, file: OutFile, destination: Path) -> int:
        """Copy out a file that a row names, and return its size. Raises SafeDirError."""
        return self._safe_dir.copy_out(f"{FILES_FOLDER}/{file.path}", destination, MAX_FILE_BYTES)

    def drop_file(self, file: OutFile) -> None:
        with suppress(SafeDirError):  # Whatever it is, the next `prepare` clears it.
            self._safe_dir.remove(f"{FILES_FOLDER}/{file.path}")

    def set_aside(self) -> None:
        """Keep what the runner wrote for a person to look at, and be as if never prepared. Stop the sandbox first."""
        self._discard_inbound()
        if self.outbound.exists():
            remove_tree(self._aside)
            self.outbound.rename(self._aside)

    def clear(self) -> None:
        """Remove all that a runner left, so that another person's can take the mailbox. Stop the sandbox first."""
        self._discard_inbound()
        remove_tree(self.outbound)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _discard_inbound(self) -> None:
        self.close()
        (self.inbound / INBOUND_FILE).unlink(missing_ok=True)

    def _write(self, rows: Sequence[Inbound], acknowledged: int) -> None:
        if not self._connection:
            uri = f"{(self.inbound / INBOUND_FILE).absolute().as_uri()}?mode=rw"
            self._connection = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
            # No journal on disk: if the host dies, so does the sandbox, and the next one gets a fresh file.
            self._connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        with self._connection as connection:
            connection.execute("BEGIN EXCLUSIVE")
            connection.execute("DELETE FROM inbound WHERE turn IS NOT ?", (rows[0].turn if rows else None,))
            connection.executemany(
                "REPLACE INTO inbound (id, turn, kind, text, prompt, files, resume) VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(r.id, r.turn, r.kind, r.text, r.prompt, json.dumps(r.files), r.resume) for r in rows],
            )
            connection.execute("UPDATE acknowledged SET seq = ?", (acknowledged,))

    def _snapshot(self) -> bytes | None:
        with self._safe_dir.open(OUTBOUND_FILE) as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, SHARED_LOCK_BYTES, SHARED_LOCK_START)
            except (BlockingIOError, PermissionError):
                return None
            return None if self._has_journal() else b"".join(chunks(file, OUTBOUND_FILE, MAX_OUTBOUND_BYTES))

    def _has_journal(self) -> bool:
        """Whether a write was left unfinished.

        As for SQLite, a journal that is empty or starts with a zero undoes nothing, and so does not count.
        """
        try:
            with self._safe_dir.open(f"{OUTBOUND_FILE}-journal") as journal:
                return any(journal.read(1))
        except MissingError:
            return False

    def _awaits_recovery(self) -> bool:
        try:
            with self._safe_dir.open(OUTBOUND_FILE):
                return self._has_journal()
        except SafeDirError:
            return False


@lru_cache(maxsize=8)
def _image(schema: str, insert: str, seq: int) -> bytes:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.executescript(schema)
        connection.execute(insert, (seq,))
        return connection.serialize()
