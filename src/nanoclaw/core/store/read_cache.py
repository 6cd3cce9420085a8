"""Remembers a query's rows until a table that it reads is written, by this connection or by any other."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MAX_STATEMENTS = 2000
MAX_RESULTS = 32  # For each statement.
MAX_ROWS = 32

_WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_HARMLESS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_PRAGMA}
# These can give another answer with no table changed.
_UNSTEADY = re.compile(r"pragma|sqlite_|random|changes\(|last_insert|'now'|current_|unixepoch", re.IGNORECASE)


@dataclass
class _Statement:
    reads: set[str]
    steady: bool
    writes: set[str] = field(default_factory=set)
    changes_anything: bool = False  # As a rollback or a new table does.
    results: dict[object, list[Any]] = field(default_factory=dict)


class ReadCache:
    """The cache of one connection. It must see all that the connection runs, and each rollback."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._version: object = None
        self._learning: _Statement | None = None
        self._start()

    def _start(self) -> None:
        self._statements: dict[str, _Statement] = {}
        self._readers: defaultdict[str, list[_Statement]] = defaultdict(list)
        self._connection.set_authorizer(self._learn)  # SQLite now prepares each statement anew.

    def execute(self, cursor: sqlite3.Cursor, sql: str, values: list[object]) -> sqlite3.Cursor:
        """Run a statement, and forget what it changes."""
        statement = self._statements.get(sql)
        try:
            if statement:
                cursor.execute(sql, values)
            else:
                statement = self._execute_first(cursor, sql, values)
        except BaseException:  # SQLite may have rolled back, or prepared a statement that we did not note.
            (self.clear if statement else self._start)()
            raise
        if statement.changes_anything:
            self.clear()
        for table in statement.writes:
            for reader in self._readers[table]:
                reader.results.clear()
        return cursor

    def rows(self, sql: str, key: object, query: Callable[[], list[Any]]) -> list[Any]:
        """Return what `query` gave for this statement and key, if that still holds. Otherwise call it."""
        statement = self._statements.get(sql)
        if not (statement and statement.steady):
            return query()
        try:
            hash(key)
            version = self._connection.execute("PRAGMA data_version").fetchall()
        except (TypeError, sqlite3.Error):  # A parameter is a list, or there is a fault for the query to name.
            return query()
        if version != self._version:
            self._version = version
            self.clear()
        if key in statement.results:
            return list(statement.results[key])
        if len(rows := query()) <= MAX_ROWS:
            if len(statement.results) >= MAX_RESULTS:
                statement.results.clear()
            statement.results[key] = rows
        return list(rows)

    def clear(self) -> None:
        for statement in self._statements.values():
            statement.results.clear()

    def _execute_first(self, cursor: sqlite3.Cursor, sql: str, values: list[object]) -> _Statement:
        if len(self._statements) >= MAX_STATEMENTS:
            self._start()
        # Its words count too, since SQLite does not report a table that is only joined with USING.
        statement = self._learning = _Statement(set(re.findall(r"\w+", sql)), steady=not _UNSTEADY.search(sql))
        try:
            cursor.execute(sql, values)
        finally:
            self._learning = None
        statement.steady = statement.steady and not (statement.writes or statement.changes_anything)
        for table in statement.reads if statement.steady else ():
            self._readers[table].append(statement)
        self._statements[sql] = statement
        return statement

    def _learn(self, action: int, subject: str | None, *_: object) -> int:
        """Note what SQLite says that a statement does as it prepares it, its triggers and cascades included."""
        if statement := self._learning:
            if action == sqlite3.SQLITE_READ:
                statement.reads.add(str(subject))
            elif action in _WRITES:
                statement.writes.add(str(subject))
            elif action not in _HARMLESS and subject not in ("BEGIN", "COMMIT"):
                statement.changes_anything = True
        return sqlite3.SQLITE_OK
