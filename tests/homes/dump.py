"""A home as text that can be reviewed: its files, with the database as SQL."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from nanoclaw.tools.backup.contents import walk

HOMES = Path(__file__).parent
MADE_AT = datetime(2027, 1, 4, 8, tzinfo=UTC)  # Where the clock starts, so that nothing in a home expires.
ELSEWHERE = "/srv/example"  # Stands for the folder around the home.
TELEGRAM_USER = 42
DUMP = "data/nanoclaw.sql"
EXPORT, BACKUP, PASSPHRASE = "intent.toml", "backup.tar.gz", "made-up-passphrase"  # 0.1.0 was kept without these.
GITIGNORE = "gitignore"  # Under its own name it would keep most of the home out of this repository.


def tables(db):
    return [
        name for _, name, kind, *_ in db.execute("PRAGMA main.table_list") if kind == "table" and "sqlite_" not in name
    ]


def empty_tables(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(name for name in tables(db) if not db.execute(f"SELECT 1 FROM {name}").fetchone())


def columns(db, table):
    return [f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})")]


def save(home, folder):
    def write(name, content):
        (path := folder / (GITIGNORE if name == ".gitignore" else name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.replace(bytes(home.root.parent), ELSEWHERE.encode()))
        return path

    for entry in walk(home.root, print):
        if entry.file and entry.name != "data/ca.key":  # No private key goes into git. A host makes a new one.
            write(entry.name, entry.file.read()).chmod(entry.status.st_mode & 0o111 | 0o644)
    with closing(sqlite3.connect(home.database)) as db:
        db.execute("BEGIN")  # The host is running.
        write(DUMP, "".join(f"{statement};\n" for statement in _statements(db)).encode())


def load(folder, home, around=None):
    """Make a home from its saved form. What lay beside it is looked for in `around`, or else beside the new one."""
    shutil.copytree(folder, home.root, ignore=shutil.ignore_patterns(BACKUP))
    if (home.root / GITIGNORE).exists():
        (home.root / GITIGNORE).rename(home.root / ".gitignore")
    home.create()
    for path in filter(Path.exists, (home.root / DUMP, home.root / EXPORT)):
        path.write_bytes(path.read_bytes().replace(ELSEWHERE.encode(), str(around or home.root.parent).encode()))
    with closing(sqlite3.connect(home.database)) as db:
        db.executescript(f"BEGIN; {(home.root / DUMP).read_bytes().decode()} COMMIT;")
    (home.root / DUMP).unlink()
    for name in ("vault", "vault.key"):
        (home.data / name).chmod(0o600)  # Git keeps no such mode.


def _statements(db):
    """Rows come before triggers, which would repeat their work."""
    schema, own = db.execute("SELECT name, type, sql FROM sqlite_master WHERE sql NOT NULL").fetchall(), tables(db)
    yield f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}"
    for name, _, sql in schema:
        if name in own:
            yield sql
            yield from _rows(db, name)
    yield "DELETE FROM sqlite_sequence"
    yield from _rows(db, "sqlite_sequence")
    for name, kind, sql in schema:
        if sql.startswith("CREATE VIRTUAL"):
            yield from (sql, f"INSERT INTO {name} ({name}) VALUES ('rebuild')")
        elif kind != "table":
            yield sql


def _rows(db, table):
    for row in db.execute(f"SELECT {', '.join(f'quote({name})' for name in columns(db, table))} FROM {table}"):
        yield f"INSERT INTO {table} VALUES ({', '.join(row)})"
