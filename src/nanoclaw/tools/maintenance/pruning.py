"""Removes what nothing will read again. docs/how-to/operate.md states the policy."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.host import Host
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import messages, sessions
from nanoclaw.core.store.database import EARLIER_FORMATS, Database
from nanoclaw.core.store.participants import conversation_folder
from nanoclaw.drivers.runtime import runtime_files
from nanoclaw.tools.backup.drafts import BackupDrafts
from nanoclaw.tools.backup.set_aside import set_aside_strays
from nanoclaw.tools.maintenance import idle_sessions
from nanoclaw.tools.maintenance.store import ended_work, sessions_spent

log = logging.getLogger(__name__)

KEPT = timedelta(days=30)
DAY = timedelta(days=1)
FIRST_AFTER_SECONDS = 60
LOG_BYTES = 5 * 1024 * 1024
SERVICE_LOG = "service.log"


async def start(host: Host) -> None:
    home = host.home
    set_aside_strays(home, host.db, host.clock.now())
    running = await asyncio.to_thread(runtime_files)  # Now, since a `git pull` may change the files under a host.

    async def prune() -> None:
        for path in await asyncio.to_thread(_expired, home, host.clock.now(), running):
            await asyncio.to_thread(_remove, path)
        await idle_sessions.tidy(host, KEPT)
        await asyncio.to_thread(BackupDrafts(home).remove_abandoned)
        await asyncio.to_thread(_rotate, home.logs / SERVICE_LOG)

    host.supervisor.schedule("pruning", prune, every=DAY.total_seconds(), first_after=FIRST_AFTER_SECONDS)


def _expired(home: Home, now: datetime, running: Mapping[str, bytes]) -> list[Path]:
    with closing(Database(home.database)) as db:
        work = filter(Path.exists, (conversation_folder(home, each) for each in ended_work(db, now - KEPT)))
        found = [*_spent_sessions(home, db, now), *work, *_orphaned_files(home, db)]
    aged = [
        *home.sessions.glob("*/mailbox/broken"),
        *home.sessions.glob("*/mailbox/[0-9]*/broken"),
        *home.data.glob(f"{EARLIER_FORMATS}/*"),
        *(folder for folder in home.data.glob("runtime/*") if not _holds(folder, running)),
    ]
    found += [path for path in aged if _untouched(path, KEPT)]
    scratch = (*home.data.glob("tmp*"), *home.data.glob("tasks/tmp-" + "?" * 32))
    return found + [path for path in scratch if _untouched(path, DAY)]


def _spent_sessions(home: Home, db: Database, now: datetime) -> Iterator[Path]:
    """Yield the folders of sessions that were closed long ago, a task's runs among them, and a deleted agent's."""
    next_id, spent = sessions.next_id(db), sessions_spent(db, now - KEPT)
    for folder in home.sessions.iterdir():
        if folder.name.isdecimal() and (number := int(folder.name)) < next_id:
            mailbox = folder / "mailbox"  # It changes whenever a sandbox starts.
            if spent[number] if number in spent else _untouched(mailbox if mailbox.exists() else folder, KEPT):
                yield folder


def _orphaned_files(home: Home, db: Database) -> list[Path]:
    """Return the files that no message names.

    A file is stored before its message is, so a crash between the two leaves one behind.
    """
    old = [path for path in home.files.iterdir() if _untouched(path, KEPT)]
    named = messages.file_keys(db) if old else set()
    return [path for path in old if path.name not in named]


def _holds(folder: Path, runtime: Mapping[str, bytes]) -> bool:
    return all((folder / name).is_file() and (folder / name).read_bytes() == code for name, code in runtime.items())


def _untouched(path: Path, period: timedelta) -> bool:
    try:
        return time.time() - path.lstat().st_mtime > period.total_seconds()  # Files bear the machine's time.
    except FileNotFoundError:
        return False


def _remove(path: Path) -> None:
    try:
        remove_tree(path)
        log.info("Pruned %s", path)
    except OSError as error:
        log.warning("%s cannot be pruned: %s", path, error)


def _rotate(path: Path) -> None:
    """Rotate the log in place, since launchd keeps it open."""
    if path.exists() and path.stat().st_size > LOG_BYTES:
        shutil.copyfile(path, f"{path}.1")
        os.truncate(path, 0)
