"""A connection that caches its reads answers as one that does not, whoever writes and however."""

import random
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

from nanoclaw.core.home import Home
from nanoclaw.core.store.database import Database

SCHEMA = (
    "CREATE TABLE shelves (shelf INTEGER PRIMARY KEY, name TEXT UNIQUE ON CONFLICT ROLLBACK)",
    "CREATE TABLE books (id INTEGER PRIMARY KEY, shelf REFERENCES shelves ON DELETE CASCADE)",
    "CREATE TABLE loans (id INTEGER PRIMARY KEY, book REFERENCES books ON DELETE SET NULL)",
    "CREATE TABLE changes (book)",
    "CREATE TRIGGER noted AFTER DELETE ON books BEGIN INSERT INTO changes VALUES (old.id); END",
    "CREATE VIEW lent AS SELECT book FROM loans WHERE book IS NOT NULL",
)
READS = (
    "SELECT count(*) AS n FROM books WHERE ? >= 0",
    "SELECT 1 AS n FROM books JOIN shelves USING (shelf) WHERE id != ?",
    "SELECT count(*) AS n FROM changes WHERE ? >= 0",
    "SELECT count(*) AS n FROM lent WHERE ? >= 0",
    "SELECT shelf AS n FROM shelves WHERE shelf > ? ORDER BY name",
)
WRITES = (
    "INSERT INTO shelves VALUES (?1, 'shelf ' || ?2)",
    "REPLACE INTO shelves VALUES (?1, 'shelf ' || ?2)",
    "INSERT INTO books VALUES (?, ?)",
    "INSERT INTO loans VALUES (?, ?) ON CONFLICT DO UPDATE SET book = excluded.book",
    "UPDATE shelves SET name = ?2 || name WHERE shelf = ?1",
    "DELETE FROM shelves WHERE shelf = ? AND ? > 2",
)


@dataclass(frozen=True)
class Row:
    n: int


@pytest.fixture
def db(tmp_path):
    (home := Home(tmp_path)).create()
    with closing(Database(home.database)) as db:
        db.cache_reads()
        for statement in SCHEMA:
            db.run(statement)
        yield db


def test_no_read_is_stale(db):
    chance = random.Random(1)

    def write(connection):
        with suppress(sqlite3.IntegrityError):
            connection.run(chance.choice(WRITES), chance.randrange(4), chance.randrange(4))
        for sql in READS:
            value = chance.randrange(2)
            assert db.all(Row, sql, value) == [Row(*row) for row in db.run(sql, value)], sql

    with closing(Database(db.path)) as other:
        for _ in range(1500):
            if chance.random() < 0.8:
                write(other if chance.random() < 0.15 else db)
                continue
            with suppress(KeyError, sqlite3.OperationalError), db.transaction(durable=False):
                write(db)
                write(db)
                if chance.random() < 0.5:
                    raise KeyError
    assert db.value("SELECT count(*) FROM changes")


def test_only_what_may_have_changed_is_read_again(db):
    ran = []
    for sql in (READS[0], READS[0], READS[4], READS[4]):
        db.all(Row, sql, 0)
    db._connection.set_trace_callback(ran.append)
    db.run("INSERT INTO books VALUES (1, NULL)")
    assert (db.all(Row, READS[0], 0), db.all(Row, READS[4], 0)) == ([Row(1)], [])
    assert [sql for sql in ran if sql.startswith("SELECT")] == [READS[0].replace("?", "0")]
    assert len({db.value("SELECT random()") for _ in range(5)}) == 5
