"""Takes a question's files out of the asker's sandbox."""

import asyncio
import hashlib
import uuid
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from nanoclaw.core.disk import Owner
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.attachments import discard_files, safe_name
from nanoclaw.core.sessions.turn import Turn
from nanoclaw.core.store.messages import StoredFile
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, MAX_FILES
from nanoclaw.support.files import locate


async def take(host: Host, turn: Turn, paths: Sequence[str]) -> tuple[tuple[StoredFile, ...], str]:
    """Store copies of the files, and return them with a digest of their names and contents."""
    if len(paths) > MAX_FILES:
        raise InvalidError(f"A question takes at most {MAX_FILES} files. Send an archive.")
    owner, digests = Owner.of(host.db, turn.opener.user_id, turn.opener.chat_id), []
    files: list[StoredFile] = []
    try:
        for path in paths:
            safe_dir, inner = locate(path, turn.caller.mounts)
            files.append(
                StoredFile(uuid.uuid4().hex, safe_name(PurePosixPath(path).name, [each.name for each in files]))
            )
            copy = host.home.files / files[-1].key
            size = await asyncio.to_thread(safe_dir.copy_out, inner, copy, MAX_FILE_BYTES)
            await host.quota.room_for_file(owner, size)
            host.quota.record_file(owner, copy)
            digests.append(f"{files[-1].name} {await asyncio.to_thread(_digest, copy)}")
    except BaseException:
        discard_files(host.home, files)
        raise
    return tuple(files), " ".join(digests)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
