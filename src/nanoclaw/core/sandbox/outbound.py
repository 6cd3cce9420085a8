"""Rows from the bytes of an outbound.db, which may be anything at all."""

import sqlite3
import time
from contextlib import closing
from functools import cache
from typing import Any

import msgspec

from nanoclaw.protocol.mailbox import (
    MAX_FILES,
    MAX_TEXT_BYTES,
    OUTBOUND_FILE,
    OUTBOUND_SCHEMA,
    VERSION,
    Extra,
    Outbound,
)

BATCH_ROWS = 64
QUERY_CPU_SECONDS = 0.2
MAX_SQL_BYTES = 4096
# A runner that could leap to the largest integer would leave its session no number for any later row.
MAX_SEQ_STEP = 1_000_000

COLUMNS = ("seq", "turn", "kind", "text", "through")
QUERY = f"SELECT {', '.join(COLUMNS)}, extra FROM outbound WHERE seq > ? ORDER BY seq LIMIT {BATCH_ROWS}"


class MalformedError(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{OUTBOUND_FILE} cannot be read: {reason[:200]!r}.")


def parse(image: bytes, after: int) -> list[Outbound]:
    """Return the rows past `after`.

    Good rows before a bad one are returned; the error comes when the bad one is next.
    """
    if not image:
        raise MalformedError("the file is empty")
    rows: list[Outbound] = []
    try:
        with closing(sqlite3.connect(":memory:", cached_statements=0)) as connection:
            _load(connection, image)
            for values in connection.execute(QUERY, (after,)):
                rows.append(_row(values, rows[-1].seq if rows else after))
    # SQLite reports some damage as a lack of memory, and may quote bytes that are not UTF-8 (a ValueError).
    except (sqlite3.Error, msgspec.DecodeError, ValueError, MemoryError, RecursionError) as error:
        if not rows:
            raise MalformedError(str(error)) from None
    return rows


def _load(connection: sqlite3.Connection, image: bytes) -> None:
    deadline = time.thread_time() + QUERY_CPU_SECONDS
    connection.set_progress_handler(lambda: time.thread_time() > deadline, 1000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * MAX_TEXT_BYTES)
    connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES)
    connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
    connection.deserialize(image)
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        raise ValueError(f"it has version {version}, and this host reads version {VERSION}")
    # A view or a computed column would run the sandbox's SQL in the host, and one step of that can take minutes.
    if _schema(connection) != _expected_schema():
        raise ValueError("its tables are not the ones that the host made")


def _schema(connection: sqlite3.Connection) -> tuple[object, ...]:
    return tuple(connection.execute("SELECT type, name, sql FROM sqlite_master LIMIT 10"))


@cache
def _expected_schema() -> tuple[object, ...]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(OUTBOUND_SCHEMA)
        return _schema(connection)


def _row(values: tuple[Any, ...], previous: int) -> Outbound:
    *plain, extra = values
    if not isinstance(extra, str) or len(extra.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"extra must be JSON text of at most {MAX_TEXT_BYTES:,} bytes")
    fields = dict(zip(COLUMNS, plain, strict=True), extra=msgspec.json.decode(extra, type=Extra))
    row = msgspec.convert(fields, Outbound)
    if not previous < row.seq <= previous + MAX_SEQ_STEP:
        raise ValueError(f"seq {row.seq} cannot follow {previous}")
    if len(row.text.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"a text is longer than {MAX_TEXT_BYTES:,} bytes")
    if len(row.extra.files) > MAX_FILES:
        raise ValueError(f"a row has more than {MAX_FILES} files")
    return row
