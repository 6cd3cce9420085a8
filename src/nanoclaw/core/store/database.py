"""A connection to the central database, its transactions and its migrations."""

import importlib
import runpy
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from nanoclaw.core.errors import DatabaseBusyError, DiskFullError, RefusedError, UserError
from nanoclaw.core.feature import Feature
from nanoclaw.core.store.file_lock import FileLock, UpdateLock
from nanoclaw.core.store.integrity import BUSY_SECONDS, DatabaseFile, connect, find_damage, is_damage
from nanoclaw.core.store.read_cache import ReadCache

if TYPE_CHECKING:
    import asyncio

MIGRATIONS = Path(__file__).with_name("migrations")
EARLIER_FORMATS = "migrated"  # The folder, beside the database, for its copies from before a migration.

BRIEF_LOCK_SECONDS = 0.25
LOCK_POLL_SECONDS = 0.005
Row = TypeVar("Row")
_PLAIN = (int, str, NoneType, float, bytes)


class _Cursor(sqlite3.Cursor):
    """Names damage that shows only while the rows are fetched."""

    file: DatabaseFile

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        try:
            yield from iter(super().__next__, None)
        except sqlite3.DatabaseError as error:
            raise self._named(error) from None

    def fetchone(self) -> Any:
        return next(iter(self), None)

    def fetchall(self) -> list[Any]:
        try:
            return super().fetchall()
        except sqlite3.DatabaseError as error:
            raise self._named(error) from None

    def _named(self, error: sqlite3.DatabaseError) -> Exception:
        return self.file.damaged(str(error)) if is_damage(error) else error


class Database:
    """A connection to the store, for one thread.

    Times are ISO 8601 in UTC; lists and dataclasses are JSON, in `*_json` columns.
    """

    def __init__(self, path: Path, migrations: Path = MIGRATIONS) -> None:
        self.path = path
        self._rewrite = FileLock(path.with_name("rewrite.lock"), "The database is being rewritten. Try again shortly.")
        self._rewriting = False
        self._blocks = True
        self._cache: ReadCache | None = None
        self._waiting: deque[Callable[[], object]] = deque()  # For another process to give up the write lock.
        self._retry: asyncio.TimerHandle | None = None
        self.file = DatabaseFile(path)
        self.file.require_present()
        self._inode: int | None = None
        try:
            self._connection = sqlite3.connect(path, isolation_level=None, timeout=BUSY_SECONDS, cached_statements=512)
        except sqlite3.Error as error:
            raise UserError(f"{path} cannot be opened: {error}.") from None
        try:
            self._migrate(migrations)
            self._inode = self.file.inode()
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.DatabaseError):
                self.file.verify()  # Some damage reads as a mistake in the SQL.
                raise UserError(f"{path} cannot be opened: {error}.") from None
            raise

    def close(self) -> None:
        if self._retry:
            self._retry.cancel()
        self._connection.close()

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        cursor = self._connection.cursor(_Cursor)
        cursor.file = self.file
        try:
            values: list[object] = [value if isinstance(value, _PLAIN) else _stored(value) for value in parameters]
            return self._cache.execute(cursor, sql, values) if self._cache else cursor.execute(sql, values)
        except UnicodeDecodeError:  # SQLite's complaint quotes the damaged schema.
            raise self.file.damaged("malformed database schema") from None
        except sqlite3.DatabaseError as error:
            self.require_same_file()
            if is_damage(error):
                raise self.file.damaged(str(error)) from None
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_FULL:
                raise DiskFullError(f"The disk that holds {self.path.parent} is full. Free some space.") from None
            if code != sqlite3.SQLITE_BUSY:
                raise
        if self._blocks and not self._rewriting and self._rewrite.held():
            self._rewrite.wait()
        elif self._blocks or self._retry or not self._outwait_lock():
            if not self._blocks:
                self.when_writable(lambda: None)  # Until then, no other write waits at all.
            raise DatabaseBusyError("Another program keeps the database locked. Try again when it has finished.")
        return self.run(sql, *parameters)

    def never_block(self) -> None:
        """Make this the connection of an event loop: a write that meets a lasting lock raises DatabaseBusyError."""
        self._blocks = False
        self.run("PRAGMA busy_timeout = 0")

    def cache_reads(self) -> None:
        """Have `all`, `one` and `value` reuse rows that have not changed. Callers must not alter them."""
        self._cache = ReadCache(self._connection)

    async def writable(self) -> None:
        """Wait, without blocking the loop, until no other process holds the write lock. Write before the next await."""
        import asyncio  # Only the host needs it, and it is slow to import.

        while self._waiting or self._is_locked():
            freed = asyncio.Event()
            self.when_writable(freed.set)
            await freed.wait()

    async def write(self, work: Callable[[], Row], *, durable: bool = True) -> Row:
        """Run `work` in a transaction, as soon as no other process holds the write lock."""
        while True:
            if self._waiting:
                await self.writable()
            with suppress(DatabaseBusyError), self.transaction(durable=durable):
                return work()

    def write_soon(self, write: Callable[[], object]) -> None:
        """Make one atomic write now or, under another's lock, when that ends. For records that nothing waits for."""
        if not self._waiting:
            try:
                write()
                return
            except DatabaseBusyError:
                if self._blocks:
                    raise
        self.when_writable(write)

    def when_writable(self, action: Callable[[], object]) -> None:
        import asyncio

        self._waiting.append(action)
        self._retry = self._retry or asyncio.get_running_loop().call_later(LOCK_POLL_SECONDS, self._run_waiting)

    def _run_waiting(self) -> None:
        import asyncio

        try:
            while self._waiting and not self._is_locked():
                action = self._waiting.popleft()
                try:
                    action()
                except DatabaseBusyError:
                    self._waiting.appendleft(action)
        finally:
            later = asyncio.get_running_loop().call_later
            self._retry = later(LOCK_POLL_SECONDS, self._run_waiting) if self._waiting else None

    def _is_locked(self) -> bool:
        try:
            self._connection.execute("BEGIN IMMEDIATE")
            self._connection.rollback()
        except sqlite3.Error as error:  # Any other trouble is for the write itself to name.
            return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        return False

    def _outwait_lock(self) -> bool:
        """Block for as long as an ordinary command's transaction takes. Return whether the lock has ended."""
        deadline = time.monotonic() + BRIEF_LOCK_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.001)
            if not self._is_locked():
                return True
        return False

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def migrate_features(self, features: Iterable[Feature]) -> None:
        """Bring the tables of other distributions' features up to date. Each counts its own formats."""
        for feature in (each for each in features if each.migrations):
            query = "SELECT version FROM feature_versions WHERE package = ?"
            folder = Path(importlib.import_module(feature.package).__path__[0], *feature.migrations.split("."))
            if not (scripts := migration_scripts(folder)):
                raise UserError(f"{folder} has no .sql file. Reinstall {feature.package} with them, or uninstall it.")
            if (version := self.value(query, feature.package) or 0) > max(scripts):
                raise RefusedError(
                    f"The tables of {feature.package} were written by a newer release of it. Upgrade it."
                )
            if version < max(scripts):
                with self.transaction():
                    version = self.value(query, feature.package) or 0  # Another process may have been quicker.
                    for script in (script for number, script in scripts.items() if number > version):
                        self._run_script(script)
                    self.run("REPLACE INTO feature_versions VALUES (?, ?)", feature.package, max(scripts))

    def _run_script(self, script: Path) -> None:
        for statement in _statements(script.read_text(encoding="utf-8")):
            self.run(statement)

    def was_moved(self) -> bool:
        """Whether the file that is open has been deleted, emptied or replaced."""
        return self._inode is not None and self.file.inode() != self._inode

    def require_same_file(self) -> None:
        if self.was_moved():
            raise self.file.lost()

    def require_writable(self) -> None:
        """Raise if what is written now would be lost: with a file that is gone, or by the restore that damage needs."""
        self.require_same_file()
        if self.file.known_damaged():
            raise self.file.damaged()

    def require_tables(self) -> None:
        if not self.value("SELECT 1 FROM sqlite_master LIMIT 1"):
            self.file.require_new_home()

    def let_go(self) -> None:
        """Stop writing to a file that was moved. If it was deleted, this connection has the last copy, so save that."""
        with suppress(sqlite3.Error, OSError, UserError):
            if not self.path.exists():
                _save(self._connection, self.file.rescued)
        with suppress(sqlite3.Error):  # Or the next to open this path would apply our log to another file.
            if self.file.inode() or not self.path.exists():
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with suppress(sqlite3.Error):
            self._connection.execute("PRAGMA query_only = ON")

    def resume(self) -> None:
        """Write again after a repair, and forget the pages that were read before it."""
        self.run("PRAGMA query_only = OFF")
        self.run("PRAGMA shrink_memory")
        if self._cache:
            self._cache.clear()

    @contextmanager
    def rewriting(self) -> Iterator[None]:
        """Mark a write that may take minutes. Other writers wait for its end, where they would soon give up."""
        with self._rewrite.hold():
            self._rewriting = True
            try:
                yield
            finally:
                self._rewriting = False

    def insert(self, table: str, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        return (
            self.run(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", *columns.values()).lastrowid or 0
        )

    def update(self, table: str, row_id: object, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", *columns.values(), row_id)

    def copy_sequences(self, other: Path) -> None:
        """Have another database file give out no id that this one has."""
        with closing(sqlite3.connect(other)) as copy, copy:
            copy.execute("DELETE FROM sqlite_sequence")
            copy.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", self.run("SELECT * FROM sqlite_sequence"))

    def empty(self, table: str) -> None:
        self.run(f"DELETE FROM {table}")

    def table_names(self) -> set[str]:
        return {row[0] for row in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self._cached(sql, parameters, lambda: self.run(sql, *parameters).fetchall())
        return rows[0][0] if rows else None

    def all(self, kind: type[Row], sql: str, *parameters: object) -> list[Row]:
        """Return the rows as dataclasses. A column named `x_json` fills the field `x`."""
        return self._cached(sql, (kind, parameters), lambda: self._read(kind, sql, parameters))

    def _cached(self, sql: str, key: object, query: Callable[[], list[Any]]) -> list[Any]:
        return self._cache.rows(sql, key, query) if self._cache else query()

    def _read(self, kind: type[Row], sql: str, parameters: Sequence[object]) -> list[Row]:
        cursor = self.run(sql, *parameters)
        fields, encoded = _fields(cursor.description)
        try:
            return [msgspec.convert(_loaded(fields, encoded, row), kind, strict=False) for row in cursor.fetchall()]
        except msgspec.DecodeError:
            self.file.verify()  # A damaged page can yield rows of nonsense.
            raise

    def one(self, kind: type[Row], sql: str, *parameters: object) -> Row | None:
        rows = self.all(kind, sql, *parameters)
        return rows[0] if rows else None

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Run the block in one transaction. An inner one joins the outer. Never await inside.

        Every commit survives a crash of the process. Only a durable one waits for the disk, so that it survives a power
        cut too, and with it all that came before.
        """
        if self._connection.in_transaction:
            yield
            return
        if durable:
            self.require_writable()
            self.run("PRAGMA synchronous = FULL")
        try:
            self.run("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        finally:
            if self._cache and self._connection.in_transaction:
                self._cache.clear()
            self._connection.rollback()
            if durable:
                self.run("PRAGMA synchronous = NORMAL")

    def _migrate(self, folder: Path) -> None:
        scripts = migration_scripts(folder)
        version = self.value("PRAGMA user_version")
        if not version:
            self.file.require_new_home()
        self.require_tables()
        if version > max(scripts):
            raise RefusedError(
                f"{self.path} was written by a newer NanoClaw (format {version}; this one knows {max(scripts)}). "
                "Upgrade to open it."
            )
        self.run("PRAGMA journal_mode = WAL")
        if version < max(scripts):
            if UpdateLock(self.path.parent).held():  # The earlier release may be put back, and must find its format.
                raise RefusedError("`ncl update` is still checking this release. Run this again once it has ended.")
            with self.transaction():
                version = self.value("PRAGMA user_version")  # Another process may have been quicker.
                if 0 < version < max(scripts):
                    copy_database(self.path, self.path.parent / EARLIER_FORMATS / f"format-{version}.db")
                    _cut_links_of_trial(self.path.parents[1])
                for number, script in scripts.items():
                    if number > version:
                        self._run_script(script)
                        if version and (mover := script.with_suffix(".py")).exists():
                            # It moves files to suit the new rows. No rollback undoes that, so it must be repeatable.
                            runpy.run_path(str(mover))["migrate"](self, self.path.parents[1])
                self.run(f"PRAGMA user_version = {max(scripts)}")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA foreign_keys = ON")


def migration_scripts(folder: Path = MIGRATIONS) -> dict[int, Path]:
    """Return the migrations, by the format that each leads to."""
    return {int(script.name[:3]): script for script in sorted(folder.glob("*.sql"))}


def copy_database(path: Path, destination: Path) -> None:
    """Copy it as of one moment, whoever writes meanwhile. The copy appears whole and checked, or not at all."""
    try:
        with closing(connect(path)) as source:
            verdict = _save(source, destination)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise UserError(f"{path} cannot be copied to {destination.parent}: {error}.") from None
        verdict = str(error)
    if verdict:
        raise DatabaseFile(path).damaged(verdict)


def _save(source: sqlite3.Connection, destination: Path) -> str:
    """Write a copy, unless it turns out damaged. Return that damage."""
    draft = destination.with_suffix(".draft")
    destination.parent.mkdir(exist_ok=True)
    for leftover in (draft, *draft.parent.glob(f"{draft.name}-*")):
        leftover.unlink(missing_ok=True)
    try:
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
        if not (verdict := find_damage(draft)):
            draft.replace(destination)
        return verdict
    finally:
        draft.unlink(missing_ok=True)


def _cut_links_of_trial(root: Path) -> None:
    """Keep a migration of `ncl update`'s trial copy from reaching the real home's files through a link.

    The release before this one made that copy, so it is checked here, where the files are about to be moved.
    """
    if UpdateLock(root.parent).held():
        for top in ("groups", "memory", "skills"):
            for link in [path for path in (root / top).rglob("*") if path.is_symlink() and path.is_dir()]:
                link.unlink()


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit first, and a failed migration must leave nothing behind.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement


def _stored(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return msgspec.json.encode(value).decode()


@lru_cache(maxsize=512)
def _fields(description: tuple[tuple[Any, ...], ...]) -> tuple[list[str], list[str]]:
    """Return the fields that the columns fill, and those of them that come as JSON."""
    names = [column[0] for column in description]
    fields = [name.removesuffix("_json") for name in names]
    return fields, [field for name, field in zip(names, fields, strict=True) if name != field]


def _loaded(fields: Sequence[str], encoded: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    values = dict(zip(fields, row, strict=True))
    for field in encoded:
        values[field] = values[field] and msgspec.json.decode(values[field])
    return values


@dataclass(frozen=True)
class Condition:
    """A piece of a WHERE clause."""

    sql: str
    values: tuple[object, ...] = ()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) AND ({other.sql})", self.values + other.values)

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) OR ({other.sql})", self.values + other.values)
