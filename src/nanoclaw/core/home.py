"""Where things are under NANOCLAW_HOME."""

import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nanoclaw.core.errors import InvalidError

PACKAGE = Path(__file__).resolve().parents[1]
CHECKOUT = PACKAGE.parents[1] if PACKAGE.parent.name == "src" else PACKAGE


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("NANOCLAW_HOME") or "~/.nanoclaw").expanduser().resolve())

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        for folder in (self.groups, self.data, self.sessions, self.files, self.logs):
            folder.mkdir(exist_ok=True)

    @cached_property
    def settings(self) -> Path:
        return self.root / "nanoclaw.toml"

    @cached_property
    def groups(self) -> Path:
        return self.root / "groups"

    @cached_property
    def data(self) -> Path:
        return self.root / "data"

    @cached_property
    def database(self) -> Path:
        return self.data / "nanoclaw.db"

    @cached_property
    def sessions(self) -> Path:
        return self.data / "sessions"

    @cached_property
    def work(self) -> Path:
        """The folder of people's working directories, by conversation."""
        return self.data / "work"

    @cached_property
    def files(self) -> Path:
        """Attachments of messages, in both directions."""
        return self.data / "files"

    @cached_property
    def logs(self) -> Path:
        return self.data / "logs"


def replace_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Write whole or not at all, with mode 0600. Not for folders that a sandbox can write: see SafeDir."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refresh_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Write a file, unless it has that content already."""
    if not path.exists() or path.read_bytes() != content:
        replace_file(path, content, durable=durable)


def read_text(path: Path) -> str:
    """Read a file that a person may have saved: UTF-8, with or without a byte order mark, any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidError(f"{path} is not UTF-8 text (byte {error.start}). Save it again as UTF-8.") from None
