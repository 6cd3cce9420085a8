"""The round trip of a message, as proof that a release or a service works."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from nanoclaw.core.errors import UserError
from nanoclaw.core.feature import EMPTY, tables
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store.database import Database, copy_database
from nanoclaw.core.vault import Vault

ROUND_TRIP_SECONDS = 900  # An image may have to be built.
NCL = (sys.executable, "-P", "-m", "nanoclaw")


def round_trip(home: Home) -> None:
    """Send a message through a home, or raise the cause.

    Set-up, run again, changes nothing and sends its first message. A new process has the code that is there now.
    """
    env = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}  # It would take them.
    try:
        done = subprocess.run(
            [*NCL, "init", "--yes"],
            env=env | {"NANOCLAW_HOME": str(home.root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ROUND_TRIP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"A test message got no answer within {ROUND_TRIP_SECONDS // 60} minutes.") from None
    if done.returncode:
        cause = done.stderr.rpartition("\nncl: ")[2].partition("\nYour settings are saved.")[0]
        raise UserError(cause.strip()[-2000:])


@contextmanager
def trial_copy(home: Home, now: datetime) -> Iterator[Home]:
    """Yield a copy of the home that can reach its models and nothing else: no channel, task, mount or other secret."""
    copy = Home(Path(tempfile.mkdtemp(dir=home.data)))
    vault, lent = Vault(home), Vault(copy)
    try:
        copy.create()
        _copy_files(home, copy)
        _copy_rows(home, copy, now)
        keys = {name: vault.get(name) for name in vault.names() if name.startswith(("model/", "plan/"))}
        lent.update(keys)
        try:
            yield copy
        finally:  # A plan's refresh token is good only once, so one that was renewed must come back.
            if renewed := {name: lent.get(name) for name in keys if lent.get(name) != keys[name]}:
                vault.update(renewed)
    finally:
        remove_tree(copy.root)


def _copy_files(home: Home, copy: Home) -> None:
    shutil.copy(home.settings, copy.settings)
    SettingsFile(copy.settings).update({"port": 0})
    work_files = shutil.ignore_patterns("files")
    for folder in (*home.groups.glob("[!.]*"), home.root / "skills", home.root / "memory"):
        if folder.is_dir():
            shutil.copytree(folder, copy.root / folder.relative_to(home.root), symlinks=True, ignore=work_files)
    for name in ("models", "harnesses", "microvm"):
        if (home.data / name).is_dir():
            (copy.data / name).symlink_to(home.data / name)


def _copy_rows(home: Home, copy: Home, now: datetime) -> None:
    copy_database(home.database, copy.database)
    with closing(Database(copy.database)) as db, db.transaction():
        there = db.table_names()
        for feature, table in tables():
            if table.in_trial == EMPTY and table.name in there:
                db.empty(table.name)
            elif table.in_trial and table.name in there:
                feature.load(table.in_trial)(db, now)
