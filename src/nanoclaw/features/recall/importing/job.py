"""What the readers of all formats share."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath
from typing import IO, TypeVar

import msgspec
import webencodings

from nanoclaw.core.errors import InvalidError
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.store.users import User
from nanoclaw.features.recall.store.archive import Archive
from nanoclaw.features.recall.store.audience import Audience, RoomId, give_room, room
from nanoclaw.support.progress import Problems, Progress

MAX_FILE = 2**30
HEAD_BYTES = 64 * 1024

Row = TypeVar("Row")
Opener = Callable[[], IO[bytes]]
Files = Mapping[PurePosixPath, Opener]


@dataclass
class Job:
    """One import. `rooms` are those that it came across, and `owner` is whose an app's export is."""

    archive: Archive
    agent_id: AgentId
    owner: User
    today: date
    progress: Progress
    choose_date_order: Callable[[Mapping[str, str]], str]  # Given an example of each order that fits.
    private: bool = False
    public: bool = False
    problems: Problems = field(default_factory=Problems)
    rooms: set[RoomId] = field(default_factory=set)
    container: str = ""  # The name of the folder or zip that holds the files.
    personal: bool = False  # Whether it came across an app's export.

    def room(self, chat: str, name: str, *, public: bool, direct: bool = False) -> RoomId:
        audience = Audience((self.agent_id,), chat, direct, public and not self.private)
        room_id = room(self.archive.db, f"import {self.agent_id} {chat}", name, audience)
        self.rooms.add(room_id)
        return room_id

    def own_room(self, app: str, key: object, name: str) -> RoomId:
        """Return the room for one of the owner's chats in another app."""
        self.personal, name = True, self.archive.vault.redact(" ".join(name.split()))[:200]
        room_id = self.room(f"{app} export:{digest(self.owner.uid, key)}", name, public=self.public)
        give_room(self.archive.db, room_id, self.owner)
        return room_id

    def rows(self, rows: Iterable[msgspec.Raw], kind: type[Row], where: object) -> Iterator[Row]:
        """Yield the rows that can be read, and note the others."""
        for number, row in enumerate(rows, 1):
            try:
                yield msgspec.json.decode(row, type=kind)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                self.problems.add(f"{where}, entry {number}: {error}")


def digest(*parts: object) -> str:
    return hashlib.blake2b(f"{list(parts)}".encode(), digest_size=8).hexdigest()


def read_file(files: Files, name: PurePosixPath, size: int | None = None) -> bytes:
    """Return a file's content, or its first `size` bytes."""
    try:
        with files[name]() as file:
            if len(content := file.read(size or MAX_FILE + 1)) > MAX_FILE:
                raise ValueError(f"it is over the limit of {MAX_FILE // 2**20} MB")
            return content
    except (ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidError(f"{name} cannot be read: {error}.") from None


def read_head(files: Files, name: PurePosixPath) -> str:
    return str(webencodings.decode(read_file(files, name, HEAD_BYTES), "utf-8")[0])


def read_text(files: Files, name: PurePosixPath) -> str:
    try:
        return str(webencodings.decode(read_file(files, name), "utf-8", errors="strict")[0])
    except UnicodeDecodeError:
        raise InvalidError(f"{name} is not UTF-8 text. Export it again, or save it as UTF-8.") from None


def read_json(files: Files, name: PurePosixPath, kind: type[Row]) -> Row:
    try:
        return msgspec.json.decode(read_text(files, name), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidError(f"{name} cannot be read: {error}.") from None
