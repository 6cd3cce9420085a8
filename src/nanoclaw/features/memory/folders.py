"""Folders of notes. Where a note lies decides who reads it, so no text in a note can widen its audience."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from nanoclaw.core.agents.folder import AgentFolder
from nanoclaw.core.errors import UserError
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.store.chats import Chat
from nanoclaw.features.memory.note import INDEX_FILE, MAX_DEPTH, MAX_NOTE_BYTES, Note, parse_note
from nanoclaw.protocol import layout

MAX_NOTES = 5000
INDEX_HEADER = b"<!-- Made from the notes in this folder - do not edit. Change the notes instead. -->"

_Stamp = tuple[int, str, int, bool]  # Time of writing, name, time of any change, and whether it is a plain file.


class Scope(StrEnum):
    PERSON = "person"
    CHAT = "chat"
    AGENT = "agent"
    ORGANISATION = "organisation"

    @property
    def shared(self) -> bool:
        """Whether all of an agent's chats read it."""
        return self in (Scope.AGENT, Scope.ORGANISATION)


@dataclass(frozen=True)
class Folder:
    """The notes under `root`, or only those in its subfolder `part`. `inside` is where a sandbox finds them."""

    scope: Scope
    root: Path
    inside: str = ""
    part: str = ""

    @cached_property
    def path(self) -> Path:
        return self.root / self.part

    @cached_property
    def index_file(self) -> Path:
        return self.root / INDEX_FILE


@dataclass(frozen=True, eq=False)
class Contents:
    """A folder as it was read, newest note first. While nothing in it changes, `read` returns the same object."""

    folder: Folder
    notes: tuple[Note, ...]

    @cached_property
    def usable(self) -> list[Note]:
        return [note for note in self.notes if not note.problem]

    @cached_property
    def checksums(self) -> dict[str, int]:
        return {f"{self.folder.scope}/{note.name}": note.checksum for note in self.usable}

    @cached_property
    def version(self) -> str:
        return sha256(repr(sorted(self.checksums.items())).encode()).hexdigest()

    @cached_property
    def index(self) -> bytes:
        lines = sorted(f"- [{note.name[:-3]}]({quote(note.name)}): {note.gist}\n" for note in self.usable)
        return INDEX_HEADER + b"\n\n" + "".join(lines).encode()


@lru_cache
def of_organisation(home: Home) -> Folder:
    return Folder(Scope.ORGANISATION, home.root / "memory" / "organisation", f"{layout.CONTEXT}/organisation")


@lru_cache
def of_agent(home: Home, agent: str) -> Folder:
    return Folder(Scope.AGENT, AgentFolder.of(home, agent).root / "memory", f"{layout.AGENT}/memory")


def shared(home: Home, agent: str) -> tuple[Folder, Folder]:
    """Return the folders that all of an agent's chats read."""
    return of_organisation(home), of_agent(home, agent)


@lru_cache
def of_person(home: Home, agent: str, uid: str, part: str = "") -> Folder:
    """Return a person's folder. It is not under groups/, which people put in git."""
    root = people_folder(home) / uid / agent
    return Folder(Scope.PERSON, root, "" if part else f"{layout.CONTEXT}/person", part)


@lru_cache
def of_chat(home: Home, agent: str, uid: str) -> Folder:
    """Return a group's folder. No sandbox mounts it, so that one started ahead suits any group."""
    return Folder(Scope.CHAT, chats_folder(home) / uid / agent)


def people_folder(home: Home) -> Path:
    return home.root / "memory" / "people"


def chats_folder(home: Home) -> Path:
    return home.root / "memory" / "chats"


def part_for(chat: Chat) -> str:
    """Return the subfolder of a person's folder that holds what they taught for themselves in this chat."""
    return f"in-chat-{chat.uid}"


def read(folder: Folder) -> Contents:
    """Read the folder's notes. Each file's times show edits by hand, and only files that changed are opened."""
    stamps, latest = list(_stamps(str(folder.path), "")), _latest(folder)
    before, contents = latest[0]
    if stamps != before:
        contents = _contents(folder, stamps)
        latest[0] = stamps, contents
    return contents


def read_and_index(home: Home, folder: Folder) -> Contents:
    """Read the notes, and mend MEMORY.md after an edit by hand.

    It never waits: the next look does what this one could not.
    """
    contents = read(folder)
    with suppress(OSError):
        if not folder.part and _index_differs(contents):
            with changing(home, folder, wait=False):
                contents = read(folder)
    return contents


@contextmanager
def changing(home: Home, *folders: Folder, wait: bool = True) -> Iterator[None]:
    """Lock the folders for one writer, in any process. Afterwards each folder's MEMORY.md lists what is in it."""
    # Not a lock on the folder itself, which a sandbox could take.
    with (home.data / "memory.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
        for folder in folders:
            _write_index(Folder(folder.scope, folder.root))


def _write_index(folder: Folder) -> None:
    path = folder.index_file
    if path.exists() and INDEX_HEADER not in (written := path.read_bytes()) and written.strip():
        path.rename(folder.root / f"earlier-index-{sha256(written).hexdigest()[:6]}.md")  # A person's own work.
    if _index_differs(contents := read(folder)):
        replace_file(path, contents.index)


def _index_differs(contents: Contents) -> bool:
    try:
        return contents.folder.index_file.read_bytes() != contents.index
    except FileNotFoundError:
        return bool(contents.usable)


def _stamps(folder: str, prefix: str) -> Iterator[_Stamp]:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == "." or name == INDEX_FILE:
                continue
            if entry.is_dir(follow_symlinks=False):
                if prefix.count("/") < MAX_DEPTH:
                    yield from _stamps(entry.path, f"{prefix}{name}/")
            elif name.lower().endswith(".md") or entry.is_symlink():
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                yield status.st_mtime_ns, prefix + name, status.st_ctime_ns, entry.is_file(follow_symlinks=False)


@lru_cache(maxsize=1024)
def _latest(folder: Folder) -> list[tuple[list[_Stamp], Contents]]:
    """Return the cache's slot for a folder. A cache by file times would keep every past version of a large one."""
    return [([], Contents(folder, ()))]


def _contents(folder: Folder, stamps: list[_Stamp]) -> Contents:
    path, newest_first = str(folder.path), sorted(stamps, reverse=True)
    too_many = f"its folder is over the limit of {MAX_NOTES:,} notes. Merge or remove some."
    notes = [_note(path, stamp) for stamp in newest_first[:MAX_NOTES]]
    return Contents(folder, (*notes, *(_unusable(stamp[1], too_many) for stamp in newest_first[MAX_NOTES:])))


@lru_cache(maxsize=4 * MAX_NOTES)
def _note(folder: str, stamp: _Stamp) -> Note:
    _, name, _, plain = stamp
    if not plain:
        return _unusable(name, "it is a link or not a plain file, which a sandbox cannot read. Copy it here.")
    if not name.isprintable():
        return _unusable(name, "its name is not printable text. Rename it.")
    try:
        with Path(folder, name).open("rb") as file:
            return parse_note(name, file.read(MAX_NOTE_BYTES + 1))
    except OSError as error:
        return _unusable(name, f"it cannot be read: {error.strerror}.")
    except UserError as error:
        return _unusable(name, str(error))


def _unusable(name: str, problem: str) -> Note:
    return Note(os.fsencode(name).decode(errors="replace"), problem=problem)
