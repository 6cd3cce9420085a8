"""Finds out whether the database's file is there and whole, and remembers damage for every process to see."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from nanoclaw.core.errors import DatabaseFaultError, UserError
from nanoclaw.core.home import Home
from nanoclaw.core.store.file_lock import FileLock

BUSY_SECONDS = 10
SMALL_BYTES = 16 * 2**20  # Up to here, a thorough check is cheap enough to run whenever the file has changed.
RESTORE = "Restore it from a backup with `ncl restore FILE`, which sets aside what is here and erases nothing."
UNFINISHED_RESTORE = "restore-unfinished"  # Lies in data/ while a restore exchanges the home's files.
_TRACES = ("sessions/*", "files/*", "work/*", "deleted/*", "last-backup", UNFINISHED_RESTORE)


class DatabaseFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rescued = path.with_name(f"{path.name}-rescued")
        self._damage_note = path.with_name(f"{path.name}-damaged")
        self._pin = path.with_name("database.lock")

    def inode(self) -> int | None:
        """Return what identifies the file, or None if it is missing or has no bytes."""
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_ino if status.st_size else None

    def require_present(self) -> None:
        """Raise if the file was lost, or replaced under a running host. A home that never had one passes.

        Call this before SQLite opens it, which would make a new file, or apply the old one's log to the new one.
        """
        if (inode := self.inode()) is None:
            self.require_new_home()
            return
        with suppress(FileNotFoundError):
            if self._pin.read_text() not in ("", str(inode)) and FileLock(self._pin).held():
                raise self.lost()

    def require_new_home(self) -> None:
        """Raise if data/ shows that there was a database, since a new one would not know whose that data is."""
        if self.had_data():
            raise self.lost(empty=True)

    def had_data(self) -> bool:
        home = Home(self.path.parent.parent)
        was_set_up = home.settings.exists() and (home.data / "vault").exists()
        return home.database == self.path and (was_set_up or any(any(home.data.glob(each)) for each in _TRACES))

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Tell other processes which file the host has open, for as long as this lasts."""
        with FileLock(self._pin).hold(wait=True):
            with suppress(OSError):  # A host must start on a full disk too.
                self._pin.write_text(str(self.inode()))
            try:
                yield
            finally:
                with suppress(OSError):
                    os.truncate(self._pin, 0)

    def verify(self, *, thorough: bool = False) -> None:
        """Read every page, and raise if one is damaged. It blocks, for seconds if the database is large."""
        self.require_present()
        if self.inode() is None:
            return
        thorough = thorough or self.known_damaged() or self.path.stat().st_size <= SMALL_BYTES
        if verdict := find_damage(self.path, thorough=thorough):
            raise self.damaged(verdict)
        self._damage_note.unlink(missing_ok=True)

    def require_usable(self) -> None:
        """Raise if the file is lost, or was found damaged and still is. It is cheap while all is well."""
        if self.known_damaged():
            self.verify()
        else:
            self.require_present()

    def known_damaged(self) -> bool:
        return os.access(self._damage_note, os.F_OK)

    def damaged(self, verdict: str = "") -> DatabaseFaultError:
        """Return the error for a damaged file. A verdict, in SQLite's words, is noted beside it."""
        if verdict:
            with suppress(OSError):
                self._damage_note.write_text(f"{verdict}\n", encoding="utf-8", errors="replace")
        return DatabaseFaultError(f"The database {self.path} is damaged. {RESTORE}")

    def lost(self, *, empty: bool = False) -> DatabaseFaultError:
        """Return the error for a file that is missing, empty, or not the one that was opened."""
        if self.inode() and not empty:
            return DatabaseFaultError(
                f"The database {self.path} was replaced while the host was running. "
                "Restart the host to use the new file, or put the earlier one back."
            )
        if self.rescued.exists():
            other = f"Or stop the host, and rename {self.rescued.name}, which the host saved, to {self.path.name}."
        else:
            other = f"With no backup, move all of {self.path.parent} away and set the home up again."
        state = "empty" if self.path.exists() else "missing"
        return DatabaseFaultError(
            f"The database {self.path} is {state}, but the home's other data is still there. {RESTORE} {other}"
        )


def connect(path: Path) -> sqlite3.Connection:
    """Open a database, and never create one."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", BUSY_SECONDS, uri=True)


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(
        ("Could not decode to UTF-8", "unsupported file format")
    )


def find_damage(path: Path, *, thorough: bool = True) -> str:
    """Return the first damage in any SQLite file, or nothing. A thorough check also compares indexes with tables."""
    try:
        with closing(connect(path)) as db:
            verdict: str = db.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0]
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged schema.
        return "malformed database schema"
    except sqlite3.Error as error:
        if not is_damage(error):
            raise UserError(f"{path} cannot be checked: {error}.") from None
        return str(error)
    return "" if verdict == "ok" else verdict
