"""groups/NAME: the plain files that make up one agent."""

import os
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from nanoclaw.core.errors import InvalidError, NotFoundError, TooLargeError
from nanoclaw.core.home import Home, read_text
from nanoclaw.core.text import slug

MAX_PERSONALITY_BYTES = 4096
MAX_PERSONA_BYTES = 64 * 1024
READ_ONLY_FOLDERS = ("memory", "skills", "plugins")


def folder_name(name: str) -> str:
    """Return the folder name for an agent's or a source's name. "Dr. Watson" lives in groups/dr-watson."""
    folder = slug(name)
    if not re.fullmatch(r"[^\W_].{0,47}", folder) or re.search(r"^\.|[/\\\0]", name):
        raise InvalidError(f"name: {name!r} cannot be a name. Use 1 to 48 characters, a letter first, and no /.")
    return folder


@dataclass(frozen=True)
class AgentFolder:
    root: Path

    @staticmethod
    @lru_cache(maxsize=1024)  # Every turn asks many times, and making a path costs more than looking at the disk.
    def of(home: Home, name: str) -> "AgentFolder":
        return AgentFolder(home.groups / name)

    @cached_property
    def persona_file(self) -> Path:
        return self.root / "instructions.prepend.md"

    @cached_property
    def personality_file(self) -> Path:
        return self.root / "personality.md"

    @cached_property
    def instructions_file(self) -> Path:
        return self.root / "AGENTS.md"

    @cached_property
    def files(self) -> Path:
        return self.root / "files"

    @cached_property
    def skills(self) -> Path:
        return self.root / "skills"

    @cached_property
    def plugins(self) -> Path:
        return self.root / "plugins"

    @property
    def missing(self) -> bool:
        """Whether the agent's own files are gone. A note or a diary may have made the folder again since."""
        return not (self.persona_file.exists() or self.instructions_file.exists())

    def require(self) -> None:
        """Raise if the folder is missing: no agent answers without its ground rules."""
        if self.missing:
            raise NotFoundError(
                f"The files of the agent {self.root.name} are missing, so it cannot answer. "
                "An admin has to bring them back: `ncl doctor` says how."
            )

    def make_folders(self) -> None:
        there = os.listdir(self.root) if self.root.is_dir() else []  # noqa: PTH208  It runs before every turn.
        for name in {"files", *READ_ONLY_FOLDERS}.difference(there):
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def persona(self) -> str:
        return _read(self.persona_file, MAX_PERSONA_BYTES)

    def required_persona(self) -> str:
        """Return the persona, or raise if there is none, as for a moment while an editor or git replaces the file."""
        if persona := self.persona():
            return persona
        raise NotFoundError(
            f"The agent {self.root.name} has no persona, so it cannot answer. "
            f"An admin has to write one, in its file {self.persona_file.name} or with `ncl persona set`."
        )

    def personality(self) -> str:
        return _read(self.personality_file, MAX_PERSONALITY_BYTES)


def check_size(what: object, text: str, limit: int) -> None:
    if (size := len(text.encode())) > limit:
        raise TooLargeError(f"{what} is {size} bytes, over the limit of {limit // 1024} KB. Shorten it.")


def _read(path: Path, limit: int) -> str:
    try:
        if (size := path.stat().st_size) > 4 * limit:
            raise TooLargeError(f"{path} is {size} bytes, over the limit of {limit // 1024} KB. Shorten it.")
        text = read_text(path).strip()  # Measured as text, so that Windows line endings cost nothing.
    except (FileNotFoundError, NotADirectoryError):
        return ""
    check_size(path, text, limit)
    return text


def subfolders(folder: Path) -> list[str]:
    """Return the names, in order, of its folders and links. Hidden ones are left out."""
    try:
        with os.scandir(folder) as entries:
            return sorted(each.name for each in entries if each.name[0] != "." and not each.is_file())
    except (FileNotFoundError, NotADirectoryError):
        return []
