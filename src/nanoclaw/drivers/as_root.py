"""What a host that runs as root must do besides.

The sandbox's user is then root on the host. It has no capabilities, but it owns root's files: it could read the
private ones among the system's, and change the mode of the host's /dev/null.
"""

import ctypes
import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from nanoclaw.core.sandbox.spec import SandboxError

# bubblewrap has no use for this folder, so the views are mounted over it, for this thread alone.
VIEWS = Path("/sys/kernel")
NOBODY = 65534
CLONE_NEWNS = 0x20000
MS_RDONLY, MS_NOSUID, MS_REMOUNT, MS_BIND, MS_REC, MS_SLAVE = 0x1, 0x2, 0x20, 0x1000, 0x4000, 0x80000


def mount_public_views(folders: Sequence[Path]) -> None:
    """Give the calling thread, and what it spawns, a read-only /dev and each of `folders` under VIEWS.

    A view is an overlay mounted as nobody. The kernel checks each access through it with the mounter's rights too,
    so it shows only what any user may read, without our searching the system for private files.
    """
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result:
            raise SandboxError(
                f"A sandbox cannot be kept from root's files here ({os.strerror(ctypes.get_errno())}). "
                "Run NanoClaw as an ordinary user."
            )

    def mount(target: Path, flags: int, kind: bytes | None = None, options: str = "") -> None:
        check(libc.mount(kind, bytes(target), kind, ctypes.c_ulong(flags), options.encode()))

    # An overlay shows one file system, so each that is mounted within a folder needs its own.
    points = (line.split()[1] for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).splitlines())
    within = tuple(f"{folder}/" for folder in folders)
    sources = sorted({*folders, *(Path(point) for point in points if point.startswith(within))})

    check(libc.unshare(CLONE_NEWNS))
    os.umask(0o022)  # No longer shared with other threads.
    mount(Path("/"), MS_REC | MS_SLAVE)
    mount(Path("/dev"), MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID)
    mount(VIEWS, 0, b"tmpfs")
    for name in ("empty", *(folder.name for folder in folders)):
        (VIEWS / name).mkdir()
    if os.getgroups():
        os.setgroups([])
    libc.setfsgid(NOBODY)
    libc.setfsuid(NOBODY)
    try:
        check(libc.setfsuid(-1) != NOBODY)  # The call reports a failure in no other way.
        for folder in filter(os.path.isdir, sources):
            mount(view(folder), MS_RDONLY, b"overlay", f"lowerdir={folder}:{VIEWS}/empty")
    finally:
        libc.setfsuid(os.geteuid())
        libc.setfsgid(os.getegid())


@cache
def view(path: Path) -> Path:
    return VIEWS / path.relative_to("/")


def private_in_proc(folder: Path = Path("/proc")) -> Iterator[Path]:
    """Yield what the kernel tells root alone.

    A sandbox has its own processes and its own network, so those are left out.
    """
    for path in folder.iterdir():
        if path.name.isdigit() or path.name == "net":
            continue
        mode = path.lstat().st_mode
        if mode & stat.S_IRUSR and not mode & stat.S_IROTH:
            yield path
        elif stat.S_ISDIR(mode) and not path.is_mount():
            yield from private_in_proc(path)
