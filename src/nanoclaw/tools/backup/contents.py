"""Which of a home's files go into a backup, and reading them when a sandbox may be changing them."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from nanoclaw.core.store.database import EARLIER_FORMATS
from nanoclaw.core.store.integrity import UNFINISHED_RESTORE

DATABASE = "data/nanoclaw.db"
LAST_BACKUP = "data/last-backup"  # Holds its time, for `ncl doctor`.
SET_ASIDE = "data/set-aside"  # What a restore replaced, and folders that the database does not know.
TO_DO = "to-do-after-restore.txt"
ATTACHMENTS = ("data/files/*",)
# Made again when needed, or meaningless elsewhere. All that is not listed here is backed up.
LEFT_OUT = (
    *(f"data/{name}" for name in ("models", "runtime", "harnesses", "kit", "console*", "reserve", EARLIER_FORMATS)),
    *("data/libraries", "data/microvm", "data/conversions", "data/tasks/tmp-" + "?" * 32),
    *("data/*.lock", "data/host.*", "data/tmp*", "data/.*", LAST_BACKUP, f"{DATABASE}*", "lost+found"),
    *(SET_ASIDE, f"data/{UNFINISHED_RESTORE}"),
    *("data/sessions/*/mailbox", "data/sessions/*/link"),
    "data/sessions/*/session*/home/.cache",
)
SECRET = ("data/vault", "data/*.key", "data/channels")
# No sandbox can put a link here, and the host would follow one. The operator may: groups/ can lie in a git checkout.
HOSTS_OWN = (
    *("nanoclaw.toml", "skills", "memory", "checks", "groups", "groups/*", "groups/*/*"),
    *("data", "data/*", "data/*/*", "data/sessions/*/*", "data/work/*/*"),
)
MAX_DEPTH = 100
MAX_NAME_BYTES = 2048
MAX_SPARSE_BYTES = 2**30


@dataclass(frozen=True)
class Entry:
    """One thing to back up.

    A folder, a link with its `target`, or a regular file. That is open only until the next entry is taken.
    """

    name: str
    status: os.stat_result
    file: BinaryIO | None = None
    target: str = ""


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a path matches a pattern. A * stays within one folder."""
    return any(name.count("/") == each.count("/") and fnmatchcase(name, each) for each in patterns)


def walk(root: Path, skipped: Callable[[str, str], None]) -> Iterator[Entry]:
    """Yield all that a backup takes.

    Each folder comes before what it holds. `skipped` hears of what should have been taken and could not be.
    """
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield from _inside(folder, "", skipped)
    finally:
        os.close(folder)


def _inside(folder: int, prefix: str, skipped: Callable[[str, str], None]) -> Iterator[Entry]:
    for leaf in sorted(os.listdir(folder)):
        name = prefix + leaf
        if matches(name, LEFT_OUT):
            continue
        if name.count("/") >= MAX_DEPTH or len(os.fsencode(name)) > MAX_NAME_BYTES:
            skipped(name, "it is nested too deeply")
            continue
        try:
            yield from _entry(folder, leaf, name, skipped)
        except FileNotFoundError:
            if os.access(leaf, os.F_OK, dir_fd=folder, follow_symlinks=False):  # Otherwise it was just deleted.
                skipped(name, "it is a link to nothing")
        except OSError as error:
            skipped(name, str(error.strerror))


def _entry(folder: int, leaf: str, name: str, skipped: Callable[[str, str], None]) -> Iterator[Entry]:
    follow = matches(name, HOSTS_OWN)
    status = os.stat(leaf, dir_fd=folder, follow_symlinks=follow)
    if stat.S_ISLNK(status.st_mode):
        yield Entry(name, status, target=os.readlink(leaf, dir_fd=folder))
    if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
        return
    # It may have been swapped since, so what counts is what was opened.
    descriptor = os.open(leaf, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW), dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            yield Entry(name, status)
            yield from _inside(descriptor, f"{name}/", skipped)
        elif status.st_size > max(MAX_SPARSE_BYTES, 100 * 512 * status.st_blocks):
            skipped(name, "it is over 1 GB and nearly all holes")
        elif stat.S_ISREG(status.st_mode):
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                yield Entry(name, status, file)
    finally:
        os.close(descriptor)
