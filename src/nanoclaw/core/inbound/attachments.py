"""Files that come with a message: from the platform into data/files, and from there into a session."""

import asyncio
import filecmp
import os
import re
import uuid
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from nanoclaw.core.channels.protocol import Attachment
from nanoclaw.core.disk import Owner
from nanoclaw.core.errors import TooLargeError
from nanoclaw.core.file_secrets import HoldsSecretError, redact_file
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Message, StoredFile
from nanoclaw.core.text import only_letters
from nanoclaw.protocol import layout
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, MAX_FILES

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

DOWNLOAD_SECONDS = 120
MAX_STEM_BYTES = 150


@dataclass(frozen=True)
class Downloaded:
    stored: tuple[StoredFile, ...] = ()
    problems: tuple[str, ...] = ()


def safe_name(name: str, taken: Collection[str] = ()) -> str:
    """Return a file name that is one word to a shell, and none of `taken` even where the file system ignores case."""
    path = PurePosixPath(re.sub(" +", "_", only_letters(re.split(r"[/\\]", name)[-1], "._-\u200c\u200d")))
    suffix = path.suffix if len(path.suffix) <= 10 else ""
    stem = path.name.removesuffix(suffix).lstrip(".-_").encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "file"
    used = {each.casefold() for each in taken}
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in range(1, len(used) + 2))
    return next(each for each in names if each.casefold() not in used)


def offer_files(home: Home, session_id: SessionId, message: Message) -> tuple[str, ...]:
    """Link a message's files into the session's read-only folder, and return their paths inside the sandbox.

    A file keeps its name, since the agent may send it on. If another has that name, it goes into a folder of its own.
    """
    folder, paths = home.sessions / str(session_id) / "attachments", []
    for file in message.files:
        name = safe_name(file.name)
        for path in (name, f"_{file.key[:12]}/{name}"):
            with suppress(FileNotFoundError):
                if path != name:
                    (folder / path).parent.mkdir(exist_ok=True)
                if _offer(home.files / file.key, folder / path):
                    break
        paths.append(f"{layout.ATTACHMENTS}/{path}")
    return tuple(paths)


def discard_files(home: Home, files: Iterable[StoredFile]) -> None:
    for file in files:
        (home.files / file.key).unlink(missing_ok=True)


def _offer(file: Path, place: Path) -> bool:
    """Link a file to a free place, or copy it if that is on another volume. Return whether the place has this file."""
    if not place.exists():
        try:
            os.link(file, place)
        except OSError:
            replace_file(place, file.read_bytes())
    return place.samefile(file) or filecmp.cmp(file, place, shallow=False)


class Attachments:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._home = host.home
        self._vault = host.vault
        self._disk = host.disk

    async def download(self, attachments: Sequence[Attachment], owner: Owner) -> Downloaded:
        """Download a message's files. A file that cannot be had costs only itself."""
        stored: list[StoredFile] = []
        problems = []
        if len(attachments) > MAX_FILES:
            problems.append(f"Only the first {MAX_FILES} of the {len(attachments)} files were downloaded.")
        for each in attachments[:MAX_FILES]:
            file = StoredFile(uuid.uuid4().hex, safe_name(each.name, [file.name for file in stored]), each.voice)
            try:
                async with asyncio.timeout(DOWNLOAD_SECONDS):
                    await self._save(each, self._home.files / file.key, owner)
                if await asyncio.to_thread(_redact, self._home.files / file.key, self._vault.spellings()):
                    problems.append(f"A stored password or key was cut out of the file `{file.name}`.")
                stored.append(file)
            except HoldsSecretError as error:
                discard_files(self._home, [file])
                problems.append(f"The file `{file.name}` was not kept: {error}")
            except Exception as error:
                discard_files(self._home, [file])
                # A platform's link to a file is often a credential itself.
                cause = re.sub(r"\w+://\S+", "(link)", self._vault.redact(str(error))[:300]) or type(error).__name__
                problems.append(f"The file `{file.name}` could not be downloaded: {' '.join(cause.split())}")
            except BaseException:
                discard_files(self._home, [*stored, file])
                raise
        return Downloaded(tuple(stored), tuple(problems))

    async def _save(self, attachment: Attachment, path: Path, owner: Owner) -> None:
        too_large = TooLargeError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
        if (attachment.size or 0) > MAX_FILE_BYTES:
            raise too_large
        room = await self._host.quota.room_for_file(owner, attachment.size or 0)
        chunks = attachment.download()
        try:
            with path.open("xb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > MAX_FILE_BYTES:
                        raise too_large
                    if file.tell() + len(chunk) > room:  # The platform named no size, or too small a one.
                        room = await self._host.quota.room_for_file(owner, file.tell() + len(chunk))
                    self._disk.check()
                    file.write(chunk)
                file.flush()
                await asyncio.to_thread(os.fsync, file.fileno())
            self._host.quota.record_file(owner, path)
        finally:
            if close := getattr(chunks, "aclose", None):
                await close()


def _redact(path: Path, secrets: Sequence[str]) -> bool:
    """Cut the secrets out of a stored file, and return whether it had any."""
    content = path.read_bytes()
    if (clean := redact_file(content, secrets)) == content:
        return False
    replace_file(path, clean)
    return True
