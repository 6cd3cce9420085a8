"""The part of a bubblewrap sandbox's file system that is the same for every session, as bwrap's arguments."""

import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from nanoclaw.core.home import CHECKOUT, Home
from nanoclaw.core.sandbox.inside import OWN_ETC, PREFIX, SHM_BYTES, TMP_BYTES
from nanoclaw.drivers import as_root
from nanoclaw.drivers.interpreter import PYTHON, Interpreter
from nanoclaw.drivers.runtime import Runtime, relay_files
from nanoclaw.protocol import layout

PROGRAM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Listed one by one: the rest of /etc tells of the machine and its people, and can hold passwords (pip.conf, npmrc).
ETC_PATTERNS = (
    "alternatives",
    "ca-certificates",
    "chromium.d/README",  # Debian's script fails without the folder. Its other files can hold keys.
    "chromium.d/dev-shm",
    "crypto-policies",
    "fonts",
    "java*/",
    "ld.so.cache",
    "ld-musl-*.path",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
)
RELOCATED_PYTHON = "libexec/python3"
EMPTY_FILE = "empty"


class System:
    """Reads our code, and looks at Python and the kernel, once."""

    def __init__(self, home: Home, devices: tuple[str, ...] = ()) -> None:
        self._devices = devices
        self._root = os.geteuid() == 0
        self._python = Interpreter.of_host()
        self._folders = [path for path in map(Path, PROGRAM_FOLDERS) if path.is_dir() and not path.is_symlink()]
        self._private = {home.root.resolve(), CHECKOUT}
        if sys.prefix != sys.base_prefix:
            self._private.add(Path(sys.prefix).resolve())
        files = relay_files() | {EMPTY_FILE: b""}
        if relocated := self._python.relocated():
            files[RELOCATED_PYTHON] = relocated
        self._runtime = Runtime(home.data / "runtime", files)
        self._executable = self._runtime.folder / RELOCATED_PYTHON if relocated else self._python.executable
        self._kernel = list(self._kernel_folders())

    def install(self) -> None:
        self._runtime.install()

    def arguments(self, *, only_programs: bool = False) -> list[str]:
        """Call on the thread that will spawn bwrap, and on no other: as root, this changes that thread's mounts."""
        if self._root:
            as_root.mount_public_views([*self._folders, Path("/etc")])
        runtime = ("--ro-bind", str(self._runtime.folder), layout.RUNTIME)
        return [
            *self._programs(),
            *self._etc(),
            *self._interpreter(),
            *(() if only_programs else self._kernel),
            *runtime,
        ]

    def _public(self, path: Path) -> Path:
        return as_root.view(path) if self._root else path

    def _programs(self) -> Iterator[str]:
        for path in map(Path, PROGRAM_FOLDERS):
            if path.is_symlink():
                yield from ("--symlink", str(path.readlink()), str(path))
        # Unlike Path.is_dir, this says no to a folder that a view keeps out of reach anyway.
        private = {path for path in self._private if os.path.isdir(self._public(path))}  # noqa: PTH112
        for folder in self._folders:
            yield from ("--ro-bind", str(self._public(folder)), str(folder))
            yield from _hide(private, folder, folder)

    def _etc(self) -> Iterator[str]:
        for path in filter(os.path.lexists, _etc_paths(Path("/etc").stat().st_mtime_ns)):
            if path.is_symlink():
                yield from ("--symlink", str(path.readlink()), str(path))
            else:
                yield from ("--ro-bind-try", str(self._public(path)), str(path))
        for name in OWN_ETC:
            yield from ("--symlink", f"{layout.RUNTIME}/etc/{name}", f"/etc/{name}")

    def _interpreter(self) -> Iterator[str]:
        python = self._python
        if python.is_system:
            yield from ("--symlink", str(python.executable), PYTHON)
        else:
            libraries = Path(PREFIX, python.libraries.name)
            yield from ("--ro-bind", str(self._executable), PYTHON)
            yield from ("--ro-bind", str(python.libraries), str(libraries))
            private = {path for path in (*self._private, python.packages) if path.is_dir()}
            yield from _hide(private, python.libraries, libraries)
            if len(str(python.prefix)) < len(PREFIX) and not python.prefix.is_relative_to("/usr"):
                yield from ("--symlink", str(libraries), str(python.libraries))  # Too short to be relocated.
        yield from ("--symlink", "python3", f"{PREFIX}/bin/python")

    def _kernel_folders(self) -> Iterator[str]:
        yield from ("--proc", "/proc")
        for path in (Path("/proc/keys"), *(as_root.private_in_proc() if self._root else ())):
            if path.is_dir():
                yield from _empty(path)
            elif path.exists():
                yield from ("--ro-bind", str(self._runtime.folder / EMPTY_FILE), str(path))
        yield from ("--remount-ro", "/proc")
        yield from ("--dev", "/dev")
        for device in self._devices:
            yield from ("--dev-bind", device, device)
        yield from ("--size", str(SHM_BYTES), "--tmpfs", "/dev/shm", "--remount-ro", "/dev")
        yield from ("--size", str(TMP_BYTES), "--tmpfs", "/tmp")


@lru_cache(maxsize=1)
def _etc_paths(_changed: int) -> list[Path]:
    """Return what ETC_PATTERNS name. A plain name counts whether or not it is there."""
    etc = Path("/etc")
    return [path for each in ETC_PATTERNS for path in (etc.glob(each) if "*" in each else [etc / each])]


def _hide(private: set[Path], source: Path, target: Path) -> Iterator[str]:
    """Cover those private folders that the mount of `source` at `target` would show."""
    shown = {path for path in private if source in path.parents}
    for path in sorted(shown):
        if shown.isdisjoint(path.parents):
            yield from _empty(target / path.relative_to(source))


def _empty(path: Path) -> tuple[str, ...]:
    return "--tmpfs", str(path), "--remount-ro", str(path)
