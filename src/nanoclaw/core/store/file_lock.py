"""A lock between processes, which ends with its holder."""

import fcntl
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nanoclaw.core.errors import RefusedError


class FileLock:
    def __init__(self, path: Path, refusal: str = "") -> None:
        self._path = path
        self._refusal = refusal

    @contextmanager
    def hold(self, *, wait: bool = False) -> Iterator[None]:
        with self._path.open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise RefusedError(self._refusal) from None
            yield

    def held(self) -> bool:
        try:
            self._pass(fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def wait(self) -> None:
        self._pass(0)

    def _pass(self, flags: int) -> None:
        with suppress(FileNotFoundError), self._path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | flags)


class UpdateLock(FileLock):
    """The lock of `ncl update` and `ncl restore`. While it is held no host runs, and nothing migrates the database."""

    SIGNAL = signal.SIGUSR1  # Asks a host to drain, wait for the lock, and start again.

    def __init__(self, data: Path) -> None:
        super().__init__(data / "update.lock", "Another `ncl update` or `ncl restore` is running.")
