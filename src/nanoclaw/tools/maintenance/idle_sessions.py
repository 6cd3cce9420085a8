"""Keeps the folders of sessions small while they stay: an open conversation's stays for good."""

import asyncio
import logging
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from nanoclaw.core.host import Host
from nanoclaw.core.sandbox.safe_dir import MissingError, SafeDir, SafeDirError, remove_tree
from nanoclaw.core.store import requests, sessions
from nanoclaw.core.store.ids import SessionId
from nanoclaw.features.memory.news import snapshot_file

log = logging.getLogger(__name__)

IDLE_AFTER = timedelta(hours=1)
FRESH = timedelta(days=1)
MAX_KEPT_BYTES = 20 * 1024 * 1024
MAX_TRANSCRIPT_BYTES = 128 * 1024 * 1024
MAX_ENTRIES = 100_000
SPENT = "spent"
KEPT_BEFORE = "kept-before"  # Its time is that of the upgrade from 0.1.0, which kept every transcript.
REBUILT = ("link", "context", "empty", "mailbox/in", "mailbox/out")
REBUILT_FOR_OTHERS = ("link", "context", "in", "out")  # In mailbox/N, for a group's other people.
# What the native harness moves out of a transcript, and the drafts that a kill leaves.
SET_ASIDE = re.compile(r"transcript\.\d+\.jsonl|output/[0-9a-f]{8}\.txt|(?:output/)?\.[0-9a-f]{16}\.tmp")


async def tidy(host: Host, kept: timedelta) -> None:
    """Tidy every session's folder. What a transcript has set aside stays for as long as `kept`."""
    upgraded = mark.stat().st_mtime if (mark := host.home.data / KEPT_BEFORE).exists() else 0
    for root in await asyncio.to_thread(lambda: list(host.home.sessions.iterdir())):
        if root.name.isdecimal():
            try:
                _take_down(host, SessionId(int(root.name)), root)
                await asyncio.to_thread(_clear, root, kept, upgraded)
            except OSError as error:
                log.warning("%s cannot be tidied: %s", root, error)


def _take_down(host: Host, session_id: SessionId, root: Path) -> None:
    """Move aside what the next sandbox's start makes anew. It never awaits, so none can start meanwhile."""
    mailbox = root / "mailbox"
    others = list(mailbox.glob("[0-9]*"))
    starts = [link.stat().st_mtime for each in (root, *others) if (link := each / "link").exists()]
    if not starts or time.time() - max(starts) < IDLE_AFTER.total_seconds():
        return
    if host.sessions.has_worker(session_id) or requests.all_open_in(host.db, session_id):
        return
    if not sessions.get(host.db, session_id):  # It is a deleted agent's, and goes whole by the age of its mailbox.
        return
    rebuilt = [*(root / name for name in REBUILT), *(each / name for each in others for name in REBUILT_FOR_OTHERS)]
    spent = Path(tempfile.mkdtemp(prefix=SPENT, dir=root))
    for number, path in enumerate([*rebuilt, snapshot_file(host.home, session_id)]):
        with suppress(FileNotFoundError):
            path.rename(spent / str(number))
    mount_points = [each / name for each in root.glob("session*") for name in ("home", "attachments")]
    for folder in (*others, mailbox, root / "attachments", *mount_points):
        with suppress(OSError):  # It holds something.
            folder.rmdir()


def _clear(root: Path, kept: timedelta, upgraded: float) -> None:
    for spent in root.glob(f"{SPENT}*"):
        remove_tree(spent)
    for folder in map(SafeDir, root.glob("session*")):
        with suppress(SafeDirError):  # Its sandbox has made it unreadable, or is changing it.
            for name in list(_outdated(folder, kept, upgraded)):
                folder.remove(name)


def _outdated(folder: SafeDir, kept: timedelta, upgraded: float) -> Iterator[str]:
    """Yield what was set aside too long ago, or is past the limit of size, unless the transcript still names it."""
    found = sorted((each for each in _set_aside(folder) if each[0] > upgraded), reverse=True)
    totals = accumulate(size for _, size, _ in found)
    old = [
        name
        for (written, _, name), total in zip(found, totals, strict=True)
        if time.time() - written > (kept if total <= MAX_KEPT_BYTES else FRESH).total_seconds()
    ]
    named = set()
    if old:
        with suppress(MissingError):
            named = set(SET_ASIDE.findall(folder.read("transcript.jsonl", MAX_TRANSCRIPT_BYTES).decode("latin-1")))
    yield from (name for name in old if name not in named)


def _set_aside(folder: SafeDir) -> Iterator[tuple[float, int, str]]:
    """Yield the time, size and path of each file that was set aside."""
    for inner in ("", "output/"):
        with suppress(SafeDirError):
            for name, mode in folder.entries(inner, MAX_ENTRIES):
                if stat.S_ISREG(mode) and SET_ASIDE.fullmatch(path := inner + name):
                    with suppress(SafeDirError), folder.open(path) as file:
                        status = os.fstat(file.fileno())
                        yield status.st_mtime, status.st_size, path
