"""Which of the host's folders the operator may mount."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nanoclaw.core.errors import RefusedError
from nanoclaw.core.home import CHECKOUT

# Searched again at each start, nearest first, so that a large folder does not hold up every conversation.
ENTRIES_AT_START = 20_000

# fmt: off
SYSTEM = (
    "/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr",
    "/var/backups", "/var/db", "/var/lib", "/var/run", "/var/spool", "/Applications", "/Library", "/System",
)
# Credentials wherever they lie.
CREDENTIALS = frozenset({
    ".aws", ".azure", ".git-credentials", ".gnupg", ".kube", ".netrc", ".password-store", ".pgpass", ".pypirc", ".ssh",
    ".vault-token", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa", "keychains", "keyrings", "vault.key",
})
# Where programs keep their logins in a person's home. Its other hidden folders are refused too.
LOGINS = (
    ".claude", ".codex", ".config", ".docker", ".mozilla", "snap",
    "Library/Application Support", "Library/Containers", "Library/Cookies",
)
# fmt: on


def check_folder(folder: Path, our_home: Path, *, writable: bool, thorough: bool) -> None:
    """Refuse a folder that is not safe to mount. `folder` is where the operator's path led when it was added."""
    if problem := next(_problems(folder, our_home.resolve(), writable, thorough), None):
        raise RefusedError(
            f"{folder} cannot be mounted: {problem}. Mount a folder that holds only what the agent needs; "
            "`ncl mounts remove` takes a mount away."
        )


def _problems(folder: Path, our_home: Path, writable: bool, thorough: bool) -> Iterator[str]:
    home = _real(Path.home())
    logins = [_real(home / name) for name in (*CREDENTIALS, *LOGINS)]
    if _real(folder) != folder:
        yield f"it has become a link to {_real(folder)}"
    if not folder.is_dir():
        yield "there is no such folder"
    for system in SYSTEM:
        if _overlap(folder, _real(system)):
            yield f"it overlaps the system's folder {system}"
    if _overlap(folder, our_home):
        yield f"it overlaps NanoClaw's own home, {our_home}"
    hidden = _within(folder, home) and "".join(folder.parts[len(home.parts) :]).startswith(".")
    if hidden or _named_as_credentials(folder) or any(_overlap(folder, each) for each in logins):
        yield "credentials are kept there"
    if writable and any(_overlap(folder, _real(code)) for code in (CHECKOUT, sys.prefix, sys.base_prefix)):
        yield "the agent could change the code that NanoClaw runs"
    for entry in itertools.islice(_entries(folder), None if thorough else ENTRIES_AT_START):
        if entry.name.casefold() in CREDENTIALS:
            yield f"it holds credentials, in {entry.path}"
        elif entry.is_symlink():
            target = _real(entry.path)
            if _named_as_credentials(target) or target in logins or _within(target, our_home):
                yield f"{entry.path} is a link to credentials"
        # Later on the agent's own programs may leave sockets there.
        elif thorough and not entry.is_file() and not entry.is_dir() and Path(entry.path).is_socket():
            yield f"the socket {entry.path} would let the agent reach a program outside its sandbox"


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    waiting = deque([str(folder)])
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def _named_as_credentials(path: Path) -> bool:
    return any(part.casefold() in CREDENTIALS for part in path.parts)


def _within(inner: Path, outer: Path) -> bool:
    """Whether one path lies in another, without regard to case, as on macOS."""
    return Path(str(inner).casefold()).is_relative_to(str(outer).casefold())


def _overlap(one: Path, other: Path) -> bool:
    return _within(one, other) or _within(other, one)
